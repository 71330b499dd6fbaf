"""Constrained on-policy algorithms."""
