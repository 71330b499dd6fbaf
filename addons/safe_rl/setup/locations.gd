@tool
extends RefCounted
## The paths of the private Python environment, which all projects with this addon version share.

const ADDON_DIRECTORY := "res://addons/safe_rl"


static func get_addon_version() -> String:
	var config := ConfigFile.new()
	config.load(ADDON_DIRECTORY.path_join("plugin.cfg"))
	return config.get_value("plugin", "version")


## The trainer's wheel. Only the addon's release zip has it.
static func get_wheel_path() -> String:
	var file_name := "godot_safe_rl-%s-py3-none-any.whl" % get_addon_version()
	return ProjectSettings.globalize_path(ADDON_DIRECTORY.path_join("setup/wheel/" + file_name))


static func get_cache_directory() -> String:
	return OS.get_cache_dir().path_join("godot-safe-rl")


static func get_environment_directory() -> String:
	return get_cache_directory().path_join("trainer-" + get_addon_version())


static func get_python_path() -> String:
	var directory_name := "Scripts" if OS.has_feature("windows") else "bin"
	return get_program_path(get_environment_directory().path_join(directory_name), "python")


## The file that is written last, so that an interrupted set-up is not taken for a trainer.
static func get_completion_marker_path() -> String:
	return get_environment_directory().path_join(".complete")


static func get_program_path(directory: String, program: String) -> String:
	return directory.path_join(program + (".exe" if OS.has_feature("windows") else ""))


## Returns the path of [param program], or an empty string if it is not installed.
static func find_program(program: String) -> String:
	var is_windows := OS.has_feature("windows")
	var directories := OS.get_environment("PATH").split(";" if is_windows else ":", false)
	# uv and pipx install here, and an editor that is started from the desktop may lack it on PATH.
	var home := OS.get_environment("USERPROFILE" if is_windows else "HOME")
	directories.append(home.path_join(".local/bin"))
	for directory in directories:
		var path := get_program_path(directory, program)
		if path.is_absolute_path() and FileAccess.file_exists(path):
			return path
	return ""
