"""The run directory and the files in it. See docs/runs.md."""
