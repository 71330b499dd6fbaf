extends RefCounted
## Measures the godot-rl plugin's controllers while no SafeSync does, to emit [code]charged[/code].

const SafeCostMonitor := preload("cost_monitor.gd")
const SafeCostWorld := preload("cost_world.gd")

const PLUGIN_GROUP := &"AGENT"

## The monitor and the last [code]n_steps[/code] of each controller, by its instance id.
static var _monitors: Dictionary[int, SafeCostMonitor] = {}
static var _step_counts: Dictionary[int, int] = {}


## Creates a monitor for each new controller, and begins an episode for each that has been reset.
static func update_monitors(tree: SceneTree) -> void:
	for id: int in _monitors.keys():
		if not is_instance_id_valid(id):
			_monitors.erase(id)
			_step_counts.erase(id)
	for controller in tree.get_nodes_in_group(PLUGIN_GROUP):
		if not ("n_steps" in controller and (controller is Node2D or controller is Node3D)):
			continue
		var id := controller.get_instance_id()
		if controller not in SafeCostWorld.monitors:
			_monitors[id] = SafeCostMonitor.new(controller)
			_monitors[id].violation_measured.connect(_emit_charged.bind(controller))
		elif id in _monitors and controller.n_steps < _step_counts[id]:
			_monitors[id].begin_episode()
		_step_counts[id] = controller.n_steps


static func remove_monitors() -> void:
	if _monitors.is_empty():
		return
	for controller: Node in SafeCostWorld.monitors.keys():
		if SafeCostWorld.monitors[controller] == _monitors.get(controller.get_instance_id()):
			_monitors[controller.get_instance_id()].detach_controller()
	_monitors.clear()
	_step_counts.clear()


static func _emit_charged(cost_node: Node, _units: float, controller: Node) -> void:
	cost_node.charged.emit(controller)
