extends SceneTree
## The [code]--script[/code] that starts a game on the godot-rl plugin without changing its files.
##
## It seeds the engine before the scene loads, whereas the plugin seeds after. The game may lack
## this addon, or be a .pck, so this script and its preloads use none of the addon's class names.

const SafeErrorLog := preload("../agents/error_log.gd")
const SafeResetSignal := preload("reset_signal.gd")
const SafeSyncInjector := preload("sync_injector.gd")


func _init() -> void:
	for argument in OS.get_cmdline_args():
		if argument.begins_with("--env_seed="):
			seed(argument.get_slice("=", 1).to_int())
	node_added.connect(SafeSyncInjector.inject_sync)
	node_added.connect(SafeResetSignal.add_signal_for_step_cost)


func _initialize() -> void:
	SafeErrorLog.keep_errors_enabled(self)
	_start_game(self)


# Static, because it replaces this script with the project's own main loop.
static func _start_game(tree: SceneTree) -> void:
	if tree.current_scene == null:
		var path: String = ProjectSettings.get_setting("application/run/main_scene")
		var scene: Node = load(path).instantiate()
		tree.root.add_child(scene)
		tree.current_scene = scene
	var main_loop_type: String = ProjectSettings.get_setting("application/run/main_loop_type")
	for entry in ProjectSettings.get_global_class_list():
		if entry["class"] == main_loop_type:
			tree.set_script(load(entry["path"]))
			if tree.has_method("_initialize"):
				tree.call("_initialize")
