extends RefCounted
## Runs a SafeSync in place of the godot-rl plugin's Sync node, in a game that the trainer launched.
##
## The plugin's node still sets the game up, and runs the agents that are not trained. It only does
## not connect. plugin_launcher.gd preloads this script: use none of the addon's class names here.

const SafeScriptExtension := preload("script_extension.gd")

## The plugin's Sync.ControlModes, and the ControlModes of its controllers.
const SYNC_TRAINING := 1
const AGENT_TRAINING := 2
## The addon's global classes that its scripts use by name.
const GLOBAL_CLASSES: Dictionary[StringName, String] = {
	&"SafeArgs": "args.gd",
	&"SafePolicy": "policy.gd",
}
const SYNC_OVERRIDES := """
func _initialize():
	if get_meta(&"safe_rl_validate").call():
		super()
func connect_to_server():
	return false
func _set_seed():
	pass
func _physics_process(delta):
	if "agents_training" in self:
		super(delta)
"""


## Does nothing unless [param node] is the plugin's Sync.
static func inject_sync(node: Node) -> void:
	if node.has_method("connect_to_server") and "action_repeat" in node:
		SafeScriptExtension.extend_script(node, SYNC_OVERRIDES)
		node.set_meta(&"safe_rl_validate", _validate_control_mode.bind(node))
		_add_safe_sync.call_deferred(node)


static func _validate_control_mode(sync: Node) -> bool:
	var is_trained := func(agent: Node) -> bool: return agent.get(&"control_mode") == AGENT_TRAINING
	var tree := sync.get_tree()
	var is_training: bool = sync.get(&"control_mode") in [null, SYNC_TRAINING]
	if is_training or tree.get_nodes_in_group(&"AGENT").any(is_trained):
		return true
	var mode := "Human" if sync.control_mode == 0 else "Onnx Inference"
	printerr("%s has Control Mode = %s. Set it to Training." % [sync.get_path(), mode])
	sync.set_meta(&"safe_rl_refused", true)
	tree.quit(1)
	return false


static func _add_safe_sync(sync: Node) -> void:
	if sync.has_meta(&"safe_rl_refused"):
		return
	var safe_sync: Node = load(_locate_addon().path_join("sync.gd")).new()
	safe_sync.name = "SafeSync"
	safe_sync.action_repeat = sync.action_repeat
	safe_sync.process_physics_priority = sync.process_physics_priority
	sync.add_child(safe_sync)


# Returns the directory of the game's copy of the addon, or else of the trainer's.
static func _locate_addon() -> String:
	var classes := ProjectSettings.get_global_class_list()
	for entry in classes:
		if entry["class"] == &"SafeArgs":
			return entry["path"].get_base_dir()
	var directory := (SafeScriptExtension as Script).resource_path.get_base_dir().get_base_dir()
	_register_classes(classes, directory)
	return directory


# Godot registers global classes at run time only from the class list of a resource pack.
static func _register_classes(classes: Array[Dictionary], addon_directory: String) -> void:
	var entries := classes.duplicate()
	for global_name in GLOBAL_CLASSES:
		var path := addon_directory.path_join(GLOBAL_CLASSES[global_name])
		var entry := {"class": global_name, "path": path, "base": &"RefCounted", "icon": ""}
		entries.append(
			entry.merged({"language": &"GDScript", "is_abstract": false, "is_tool": false})
		)
	var temporary := DirAccess.create_temp("safe_rl_%d" % OS.get_process_id())
	var list_path := temporary.get_current_dir().path_join("classes.cfg")
	var pack_path := temporary.get_current_dir().path_join("classes.pck")
	var class_list := ConfigFile.new()
	class_list.set_value("", "list", entries)
	class_list.save(list_path)
	var packer := PCKPacker.new()
	packer.pck_start(pack_path)
	packer.add_file("res://.godot/global_script_class_cache.cfg", list_path)
	packer.flush()
	ProjectSettings.load_resource_pack(pack_path)
