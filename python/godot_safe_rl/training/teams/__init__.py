"""Several policies in one game, and self-play between opposing teams."""
