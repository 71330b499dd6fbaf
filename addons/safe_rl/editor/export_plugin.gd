@tool
extends EditorExportPlugin
## Adds the addon's scripts to an export that leaves them out, such as "Export selected scenes".
##
## Godot follows only the dependencies of scenes, and not a script's base class or its preloads.

const ADDON_DIRECTORY := "res://addons/safe_rl"
const RUNTIME_EXTENSIONS: PackedStringArray = ["gd", "json", "tscn"]


func _get_name() -> String:
	return "SafeRL"


func _export_begin(
	_features: PackedStringArray, _is_debug: bool, _path: String, _flags: int
) -> void:
	var filter := get_export_preset().get_export_filter()
	if (
		filter
		in [EditorExportPreset.EXPORT_SELECTED_SCENES, EditorExportPreset.EXPORT_SELECTED_RESOURCES]
	):
		_add_directory(ADDON_DIRECTORY)


func _add_directory(directory: String) -> void:
	for file_name in DirAccess.get_files_at(directory):
		if file_name.get_extension() in RUNTIME_EXTENSIONS:
			var path := directory.path_join(file_name)
			add_file(path, FileAccess.get_file_as_bytes(path), false)
	for directory_name in DirAccess.get_directories_at(directory):
		_add_directory(directory.path_join(directory_name))
