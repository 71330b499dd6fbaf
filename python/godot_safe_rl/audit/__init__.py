"""Evidence about a policy or a game, from fresh episodes."""
