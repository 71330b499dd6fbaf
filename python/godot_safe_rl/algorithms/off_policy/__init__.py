"""Constrained off-policy learning, which needs far fewer steps of a slow game."""
