"""Implementations of the `Game` protocol, their launchers, and a group of games."""
