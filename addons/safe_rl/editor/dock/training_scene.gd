@tool
extends RefCounted
## Selects, saves and opens the scene that the dock's commands play.

const SafeSceneScan := preload("../scene_scan.gd")

const IMPORT_STAMP_PATH := "res://.godot/safe_rl_imported"


## Returns the edited scene if it has a sync node, or else the last edited scene that had one, or
## else the main scene. It is empty if there is none.
static func find_scene_path() -> String:
	var settings := EditorInterface.get_editor_settings()
	var path: String = settings.get_project_metadata("safe_rl", "training_scene", "")
	var scene := EditorInterface.get_edited_scene_root()
	if SafeSceneScan.list_nodes(scene).any(SafeSceneScan.is_sync):
		if scene.scene_file_path != path:
			settings.set_project_metadata("safe_rl", "training_scene", scene.scene_file_path)
		return scene.scene_file_path
	return path if path and FileAccess.file_exists(path) else get_main_scene_path()


## Returns the option with which the games run in the same engine as the editor.
static func get_engine_option() -> String:
	return "--godot=" + OS.get_executable_path()


static func get_main_scene_path() -> String:
	return ResourceUID.ensure_path(ProjectSettings.get_setting("application/run/main_scene", ""))


## Returns the resource path of [param run]'s scene, or an empty string if it is not in the project.
static func get_run_scene_path(run: Dictionary) -> String:
	var path := ProjectSettings.localize_path(run["game"]) if run["game"] else ""
	if path in ["res://", "res://project.godot"]:
		return get_main_scene_path()
	var is_scene := path.begins_with("res://") and ResourceLoader.exists(path, "PackedScene")
	return path if is_scene else ""


## Returns the controllers' scripts in [param scene] and in its tilers' arenas, by policy name.
static func find_controller_scripts(scene: PackedScene) -> Dictionary[String, Script]:
	var scripts: Dictionary[String, Script] = {}
	var root := scene.instantiate() if scene else null
	for node in SafeSceneScan.list_nodes(root):
		if (node is SafeTiler2D or node is SafeTiler3D) and node.arena != scene:
			scripts.merge(find_controller_scripts(node.arena))
		elif SafeSceneScan.is_controller(node):
			scripts[str(node.get(&"policy_name"))] = node.get_script()
	if root:
		root.free()
	return scripts


## Saves the edited scene even if it has not changed, and with it all scripts and resources.
static func save_edited_scene() -> void:
	var scene := EditorInterface.get_edited_scene_root()
	if scene and scene.scene_file_path:
		EditorInterface.save_scene_as(scene.scene_file_path, false)


## Saves what has changed. Saving any other scene could reformat it, and so make every run stale.
static func save_project() -> void:
	# save_all_scenes() saves scripts and resources only together with a changed scene.
	if _has_edited_resources():
		save_edited_scene()
	EditorInterface.save_all_scenes()
	# This editor has imported the project, so the trainer need not start a second one to do so.
	if not EditorInterface.get_resource_filesystem().is_scanning():
		var stamp := FileAccess.open(IMPORT_STAMP_PATH, FileAccess.WRITE)
		if stamp:
			stamp.store_string("{major}.{minor}".format(Engine.get_version_info()))


## Makes [param path] the edited scene, and returns its root, or null if it does not open.
static func open_scene(path: String) -> Node:
	var tree := EditorInterface.get_base_control().get_tree()
	if path and not _is_edited(path):
		EditorInterface.open_scene_from_path(path)
		# The editor finishes the change, and a tiler adds its preview, in deferred calls.
		await tree.process_frame
		await tree.process_frame
	return tree.edited_scene_root if path and _is_edited(path) else null


static func _is_edited(path: String) -> bool:
	var scene := EditorInterface.get_edited_scene_root()
	return scene != null and scene.scene_file_path == path


static func _has_edited_resources() -> bool:
	for script_editor in EditorInterface.get_script_editor().get_open_script_editors():
		var code := script_editor.get_base_editor() as TextEdit
		if code and code.get_version() != code.get_saved_version():
			return true
	var undo_redo := EditorInterface.get_editor_undo_redo()
	return undo_redo.get_history_undo_redo(EditorUndoRedoManager.GLOBAL_HISTORY).has_undo()
