@tool
extends RefCounted
## The script line or the node that an error message names.

const SafeArenas := preload("../../physics/arenas.gd")
const SafeTrainingScene := preload("training_scene.gd")

const SCRIPT_PATTERN := r"(res://(?!addons/safe_rl/)[^:\n]+?\.(?:gd|cs)):(?:line )?(\d+)"
const NODE_PATTERN := r"(?<![\w/])/root/([^\n]+)"

var _script_match: RegExMatch
var _node_match: RegExMatch
var _scene_path: String


## [param scene_path] is the scene that the failed command played.
func _init(message: String, scene_path: String) -> void:
	_script_match = RegEx.create_from_string(SCRIPT_PATTERN).search(message)
	if _script_match and not FileAccess.file_exists(_script_match.get_string(1)):
		_script_match = null
	_scene_path = scene_path
	var scene := load(scene_path) as PackedScene if scene_path else null
	for node_match in RegEx.create_from_string(NODE_PATTERN).search_all(message) if scene else []:
		# An absolute file path can start with /root/ too.
		if node_match.get_string(1).begins_with(scene.get_state().get_node_name(0)):
			_node_match = node_match
			break


## Returns the text of a button that calls [method open_location], or "" if there is no location.
func get_action_text() -> String:
	if _script_match:
		var file_name := _script_match.get_string(1).get_file()
		return "Open %s, line %s" % [file_name, _script_match.get_string(2)]
	return "Select the node" if _node_match else ""


func open_location() -> void:
	if _script_match:
		var line := _script_match.get_string(2).to_int()
		EditorInterface.edit_script(load(_script_match.get_string(1)), line)
		EditorInterface.set_main_screen_editor("Script")
		return
	var scene := await SafeTrainingScene.open_scene(_scene_path)
	if scene:
		await _select_node(scene, _node_match.get_string(1).trim_prefix(scene.name))


## [param text] starts with a path below [param node]. Names can contain spaces, so only the tree
## shows where that path ends.
static func _select_node(node: Node, text: String) -> void:
	var next_node: Node
	for child in node.get_children():
		var pattern := "^/\\Q%s\\E(?!\\w)" % child.name
		if RegEx.create_from_string(pattern).search(text):
			if next_node == null or child.name.length() > next_node.name.length():
				next_node = child
	if next_node:
		await _select_node(next_node, text.substr(1 + next_node.name.length()))
		return
	var arena_scene := ""
	if node.is_in_group(SafeArenas.TILER_GROUP) and node.arena and text.begins_with("/"):
		arena_scene = node.arena.resource_path
		text = text.substr(text.find("/", 1)) if text.find("/", 1) > 0 else ""
	elif node.owner and node.owner != EditorInterface.get_edited_scene_root():
		# The nodes of an instance are editable only in the instance's own scene.
		arena_scene = node.owner.scene_file_path
		text = "/%s" % node.owner.get_path_to(node)
	var scene := await SafeTrainingScene.open_scene(arena_scene)
	if scene:
		await _select_node(scene, text)
		return
	EditorInterface.get_selection().clear()
	EditorInterface.get_selection().add_node(node)
	EditorInterface.edit_node(node)
