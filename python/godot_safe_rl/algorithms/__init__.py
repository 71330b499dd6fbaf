"""Constrained learning on Stable-Baselines3. This package does not depend on Godot."""
