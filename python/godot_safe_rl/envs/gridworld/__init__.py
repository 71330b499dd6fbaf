"""A tabular gridworld, Q-learning on it, and its exact optimum."""
