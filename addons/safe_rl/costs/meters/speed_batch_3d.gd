extends "batch.gd"

var _bodies: Array[Node3D] = []
## Null for a body of another type.
var _rigid_bodies: Array[RigidBody3D] = []
var _cost_nodes: Array[Node3D] = []
var _limits := PackedFloat64Array()
var _radii := PackedFloat64Array()
var _last_positions := PackedVector3Array()


func _init() -> void:
	_columns += [_bodies, _rigid_bodies, _cost_nodes, _limits, _radii, _last_positions]
	_position_column = _last_positions


func measure_rows(first_row: int, end_row: int) -> void:
	var delta := _bodies[first_row].get_physics_process_delta_time()
	for row in range(first_row, end_row):
		var position := _bodies[row].get_global_position()
		var distance := _last_positions[row].distance_to(position)
		_last_positions[row] = position
		var rigid_body := _rigid_bodies[row]
		if rigid_body and not rigid_body.is_freeze_enabled():
			distance = rigid_body.get_linear_velocity().length() * delta
		if distance > _limits[row] * delta:
			var radius := _radii[row]
			if (
				radius <= 0.0
				or position.distance_to(_cost_nodes[row].get_global_position()) < radius
			):
				meters[row].measure_excess(distance, _limits[row] * delta, position.length())


func _load_row(meter: SafeMeter) -> void:
	_bodies[meter.row] = meter.body
	_rigid_bodies[meter.row] = meter.body as RigidBody3D
	_cost_nodes[meter.row] = meter.cost_node
	_limits[meter.row] = meter.cost_node.limit
	_radii[meter.row] = meter.cost_node.radius
