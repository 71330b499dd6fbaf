@tool
extends RefCounted
## Assigns an exported policy file to a scene's SafeSync, as one action that Undo reverts.

const SafeSceneScan := preload("../scene_scan.gd")
const SafeTrainingScene := preload("training_scene.gd")

const POLICY_DIRECTORY := "res://policies"


## Returns a path that no file has, so that Undo can restore any earlier export.
static func create_policy_path(run_name: String) -> String:
	var path := POLICY_DIRECTORY.path_join(run_name + ".json")
	var number := 1
	while FileAccess.file_exists(path):
		number += 1
		path = POLICY_DIRECTORY.path_join("%s-%d.json" % [run_name, number])
	return path


## Returns a message that describes the result.
static func assign_policy(policy_path: String, scene_path: String) -> String:
	EditorInterface.get_resource_filesystem().scan()
	var nodes := SafeSceneScan.list_nodes(await SafeTrainingScene.open_scene(scene_path))
	var syncs := nodes.filter(SafeSceneScan.is_safe_sync)
	if syncs.is_empty():
		return "Wrote %s. Drag it onto the Policy File of a SafeSync or a controller." % policy_path
	var sync: Node = syncs[0]
	var scene := EditorInterface.get_edited_scene_root()
	if sync != scene and sync.owner != scene:
		return await assign_policy(policy_path, sync.owner.scene_file_path)
	var undo_redo := EditorInterface.get_editor_undo_redo()
	undo_redo.create_action("Use Policy %s" % policy_path.get_file(), UndoRedo.MERGE_DISABLE, sync)
	undo_redo.add_do_property(sync, &"policy_file", load(policy_path))
	undo_redo.add_undo_property(sync, &"policy_file", sync.policy_file)
	undo_redo.commit_action()
	SafeTrainingScene.save_edited_scene()
	for node in nodes:
		if SafeSceneScan.is_controller(node) and node.get(&"policy_file"):
			var message := "Assigned %s, but %s has its own Policy File, which overrides it."
			return message % [policy_path, node.name]
	return "%s now plays %s. Run the scene to see it." % [scene_path.get_file(), policy_path]
