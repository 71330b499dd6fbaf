extends RefCounted
## Runs the cost nodes while the scene has no SafeSync, so that their signals are still emitted.

const SafeCostWorld := preload("../costs/cost_world.gd")
const SafeMissingSyncWatchdog := preload("missing_sync_watchdog.gd")
const SafePluginMonitors := preload("../costs/plugin_monitors.gd")

static var _was_paused := true


static func start_processing(tree: SceneTree) -> void:
	if not tree.physics_frame.is_connected(_on_physics_frame):
		tree.physics_frame.connect(_on_physics_frame)


static func _on_physics_frame() -> void:
	var tree: SceneTree = Engine.get_main_loop()
	if tree.has_group(SafeMissingSyncWatchdog.SYNC_GROUP):
		SafePluginMonitors.remove_monitors()
	elif not _was_paused:
		SafePluginMonitors.update_monitors(tree)
		SafeCostWorld.process_tick()
		for monitor: RefCounted in SafeCostWorld.monitors.values():
			# A `charged` handler may have removed this monitor's controller.
			if monitor.is_in_tree():
				monitor.process_tick()
	_was_paused = tree.paused
