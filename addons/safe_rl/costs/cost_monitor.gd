extends RefCounted
## Owns one agent's meters, for the hazard zones and its cost nodes, and reports their violations.

## [param units] is the violation, which the node's [code]amount[/code] has not yet multiplied.
signal violation_measured(cost_node: Node, units: float)
## The agent's costs cannot be measured.
signal error_found(message: String)
## The next [method process_tick] has work to do.
signal tick_requested

const SafeBodies := preload("../physics/bodies.gd")
const SafeCostWorld := preload("cost_world.gd")
const SafeGroupIndex := preload("../sensors/group_index.gd")
const SafeMeter := preload("meters/meter.gd")
const SafeProbeBatch2D := preload("zones/probe_batch_2d.gd")
const SafeProbeBatch3D := preload("zones/probe_batch_3d.gd")
const SafeSetupChecks := preload("setup_checks.gd")
const SafeZoneProbe := preload("zones/probe.gd")

## True while a tick is running that [method process_tick] has yet to measure for a trainer.
static var measures_on_exit := false

## By name, the costs of the tick in which the meters were last removed. They are the agent's last
## costs if it does not return to the tree.
var exit_costs: Dictionary[StringName, float] = {}

var _controller: Node
## Null until the first episode, and after the controller has been reparented.
var _body: Node
var _cost_nodes: Array[Node] = []
## The meters of the cost nodes, and [member _zone_probe].
var _meters: Array[SafeMeter] = []
var _zone_probe: SafeZoneProbe
var _has_zones := false
var _is_body_checked := false
## [code][cost node, units][/code] for each violation in [member _violation_frame].
var _violations: Array[Array] = []
var _violation_frame := -1
var _exit_frame := -1


func _init(controller: Node) -> void:
	_controller = controller
	controller.tree_entered.connect(_on_controller_entered)
	controller.tree_exiting.connect(detach_controller)
	if controller.is_inside_tree():
		_on_controller_entered()


func is_in_tree() -> bool:
	return is_instance_valid(_controller) and _controller.is_inside_tree()


## Stops measuring, until the controller enters the tree again.
func detach_controller() -> void:
	_measure_exit_costs(_meters)
	# A signal handler may remove the controller before its violations have been charged.
	for violation in _violations if _violation_frame == Engine.get_physics_frames() else []:
		if is_instance_valid(violation[0]):
			_record_exit_cost(violation[0], violation[1])
	SafeCostWorld.remove_monitor(_controller)
	_meters.duplicate().map(_remove_meter)
	_body = null
	_is_body_checked = false


## Call it when the reset has placed the body, so that the move from its old position is no motion.
func begin_episode() -> void:
	SafeGroupIndex.invalidate_indexes()
	SafeCostWorld.apply_scene_changes()
	_violations = []
	var body := SafeBodies.find_body(_controller)
	if body == _body:
		_meters.map(_begin_meter)
		return
	_meters.duplicate().map(_remove_meter)
	_body = body
	set_has_zones(_has_zones)
	for cost_node in _cost_nodes:
		_add_meter(cost_node.create_meter(_body))


## Emits [signal violation_measured] for each violation in the tick that just ran.
func process_tick() -> void:
	# A handler of another agent's signal may have removed the controller in this tick.
	if _body == null and is_in_tree():
		begin_episode()
		for meter in _meters:
			SafeCostWorld.get_batch(meter.batch_script).measure_rows(meter.row, meter.row + 1)
	if _violation_frame == Engine.get_physics_frames():
		var violations := _violations
		_violations = []
		for violation in violations:
			if is_instance_valid(violation[0]):
				violation_measured.emit(violation[0], violation[1])


## Call it when an episode ends, and not when one is interrupted.
func end_episode() -> void:
	var error := SafeSetupChecks.count_episode(SafeCostWorld.monitors.size())
	if _has_zones and not error:
		error = SafeCostWorld.find_zone_error(_controller if is_in_tree() else null)
	if error:
		error_found.emit(error)


## Returns a box around everything that the body may have touched in the tick that just ran.
func compute_swept_bounds() -> AABB:
	if _body == null:
		begin_episode()
	if _zone_probe == null:
		return AABB()
	return SafeCostWorld.get_batch(_zone_probe.batch_script).compute_swept_bounds(_zone_probe)


## Call it when the whole arena has moved by [param offset], which is not the body's motion.
func translate_history(offset: Variant) -> void:
	for meter in _meters:
		SafeCostWorld.get_batch(meter.batch_script).translate_history(meter, offset)


## Measures [param cost_node]'s violations until it exits the tree.
func add_cost_node(cost_node: Node) -> void:
	if cost_node in _cost_nodes:
		return
	_cost_nodes.append(cost_node)
	cost_node.tree_exiting.connect(_remove_cost_node.bind(cost_node), CONNECT_ONE_SHOT)
	if _body:
		_add_meter(cost_node.create_meter(_body))


func get_cost_nodes() -> Array[Node]:
	return _cost_nodes


func set_has_zones(has_zones: bool) -> void:
	_has_zones = has_zones
	if _zone_probe and not has_zones:
		_remove_meter(_zone_probe)
	elif _body and has_zones and _zone_probe == null:
		var batch_script: GDScript = SafeProbeBatch2D if _controller is Node2D else SafeProbeBatch3D
		_zone_probe = SafeZoneProbe.new(batch_script, _controller, _body)
		_add_meter(_zone_probe)


func _add_meter(meter: SafeMeter) -> void:
	if not _is_body_checked and not SafeBodies.is_collision_object(_body):
		SafeSetupChecks.require_motion(_controller)
	_is_body_checked = true
	_meters.append(meter)
	meter.violation_found.connect(_record_violation)
	SafeCostWorld.get_batch(meter.batch_script).add_meter(meter)
	_begin_meter(meter)


func _begin_meter(meter: SafeMeter) -> void:
	SafeCostWorld.get_batch(meter.batch_script).begin_episode(meter)
	if meter.error:
		error_found.emit(meter.error)


func _remove_meter(meter: SafeMeter) -> void:
	_meters.erase(meter)
	SafeCostWorld.remove_meter(meter)
	if meter == _zone_probe:
		_zone_probe = null


func _remove_cost_node(cost_node: Node) -> void:
	_cost_nodes.erase(cost_node)
	for meter: SafeMeter in _meters.duplicate():
		if meter.cost_node == cost_node:
			_measure_exit_costs([meter])
			_remove_meter(meter)


# A cost node may exit the tree before the controller does, so the costs of one frame accumulate.
func _measure_exit_costs(meters: Array[SafeMeter]) -> void:
	if _exit_frame != Engine.get_physics_frames():
		_exit_frame = Engine.get_physics_frames()
		exit_costs.clear()
	for meter: SafeMeter in meters if measures_on_exit else []:
		meter.violation_found.disconnect(_record_violation)
		meter.violation_found.connect(_record_exit_cost)
		SafeCostWorld.get_batch(meter.batch_script).measure_rows(meter.row, meter.row + 1)


func _record_exit_cost(cost_node: Node, units: float) -> void:
	var cost_name: StringName = cost_node.cost_name
	exit_costs[cost_name] = exit_costs.get(cost_name, 0.0) + cost_node.amount * units


# The game's handlers run only in process_tick(), because they may change a batch's rows.
func _record_violation(cost_node: Node, units: float) -> void:
	if _violation_frame != Engine.get_physics_frames():
		_violation_frame = Engine.get_physics_frames()
		_violations = []
	_violations.append([cost_node, units])
	tick_requested.emit()


func _on_controller_entered() -> void:
	SafeCostWorld.add_monitor(_controller, self)
	tick_requested.emit()
