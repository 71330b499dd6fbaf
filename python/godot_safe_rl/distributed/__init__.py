"""Run games and trainers on a Ray cluster."""
