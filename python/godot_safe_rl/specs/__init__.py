"""Data types that games, algorithms and audits share."""
