"""Summarise runs as an HTML page, JSON or CSV."""
