@tool
extends RefCounted
## Finds an installed trainer.

const SafeLocations := preload("locations.gd")

## The file in which [code]godot-safe-rl init[/code] stores the path of its Python interpreter.
const PYTHON_PATH_FILE := "res://.godot/safe_rl_python"
const PYTHON_ARGUMENTS: PackedStringArray = ["-u", "-X", "utf8", "-m", "godot_safe_rl"]


## Returns the program and the arguments that precede a command, or an empty array if there is none.
static func find_command() -> PackedStringArray:
	var pythons := PackedStringArray()
	if FileAccess.file_exists(SafeLocations.get_completion_marker_path()):
		pythons.append(SafeLocations.get_python_path())
	# A Flatpak sees the host's files, but has another /usr, so the host's environments do not run.
	var is_flatpak := OS.has_environment("FLATPAK_ID")
	if not is_flatpak and FileAccess.file_exists(PYTHON_PATH_FILE):
		pythons.append(FileAccess.get_file_as_string(PYTHON_PATH_FILE))
	for python in pythons:
		if FileAccess.file_exists(python):
			return PackedStringArray([python]) + PYTHON_ARGUMENTS
	var program := "" if is_flatpak else SafeLocations.find_program("godot-safe-rl")
	return PackedStringArray([program] if program else [])
