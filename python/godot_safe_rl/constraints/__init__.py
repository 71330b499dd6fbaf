"""Budgets, episode accounting, the Lagrange multiplier and diagnosis. This package needs only NumPy."""
