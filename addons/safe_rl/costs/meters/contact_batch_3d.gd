extends "batch.gd"

var _bodies: Array[Node3D] = []
## Null for a body of another type.
var _rigid_bodies: Array[RigidBody3D] = []
var _states: Array[PhysicsDirectBodyState3D] = []
## Whether each body had a charged contact on the previous tick.
var _has_contacts: Array[bool] = []
var _last_positions := PackedVector3Array()
var _last_velocities := PackedVector3Array()


func _init() -> void:
	_columns += [_bodies, _rigid_bodies, _states, _has_contacts, _last_positions, _last_velocities]
	_position_column = _last_positions


func measure_rows(first_row: int, end_row: int) -> void:
	var delta := _bodies[first_row].get_physics_process_delta_time()
	for row in range(first_row, end_row):
		var position := _bodies[row].get_global_position()
		var rigid_body := _rigid_bodies[row]
		if rigid_body and not rigid_body.is_freeze_enabled():
			var state := _states[row]
			if state == null:
				state = PhysicsServer3D.body_get_direct_state(rigid_body.get_rid())
				_states[row] = state
			if state and (_has_contacts[row] or state.get_contact_count() > 0):
				_has_contacts[row] = meters[row].measure_solver_contacts(
					state, _last_velocities[row]
				)
			_last_velocities[row] = rigid_body.get_linear_velocity()
		else:
			_has_contacts[row] = meters[row].measure_kinematic_contacts(
				_last_positions[row], _last_velocities[row]
			)
			_last_velocities[row] = (position - _last_positions[row]) / delta
		_last_positions[row] = position


func _load_row(meter: SafeMeter) -> void:
	_bodies[meter.row] = meter.body
	_rigid_bodies[meter.row] = meter.body as RigidBody3D


func _reset_history(meter: SafeMeter) -> void:
	super(meter)
	var rigid_body := _rigid_bodies[meter.row]
	var is_simulated := rigid_body and not rigid_body.freeze
	_last_velocities[meter.row] = rigid_body.linear_velocity if is_simulated else Vector3.ZERO
