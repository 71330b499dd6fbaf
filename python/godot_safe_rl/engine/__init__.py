"""Locate or download Godot, import a project, install the addon and run a game process."""
