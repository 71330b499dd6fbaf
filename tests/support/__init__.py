"""Code that the tests share. Importing it needs neither Godot nor PyTorch."""
