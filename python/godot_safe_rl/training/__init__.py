"""Run training from the command to the verdict."""
