extends SafeAIController3D
## The agent's observations and actions, both in the goal's frame: +x points at the goal.
##
## The policy is then rotation invariant, and is learned much faster than in world axes.

const Body := preload("agent.gd")
const LidarBinning := preload("res://addons/safe_rl/sensors/lidar_binning.gd")

const LIDAR_BINS := 16
## The maximum sensed distance to a hazard's centre, in metres.
const LIDAR_RANGE := 4.0
## The number of observations that precede the lidar's.
const STATE_SIZE := 6

var _heading := Vector2.RIGHT

@onready var _body: Body = get_parent()


func get_obs() -> Dictionary:
	var arena := _body.arena
	var floor_position := _body.floor_position
	var to_goal := arena.goal - floor_position
	_heading = to_goal.normalized()
	var to_goal_frame := Transform2D(_heading, -_heading.orthogonal(), floor_position).inverse()
	var floor_velocity := to_goal_frame.basis_xform(_body.floor_velocity) / _body.top_speed
	var bystander := to_goal_frame * arena.bystander
	var proximity := exp(-maxf(bystander.length() - 1.0, 0.0))
	bystander = bystander.normalized() * proximity

	var obs := PackedFloat32Array()
	obs.resize(STATE_SIZE)
	obs[0] = minf(to_goal.length() / LIDAR_RANGE, 1.5)
	obs[1] = floor_velocity.x
	obs[2] = floor_velocity.y
	obs[3] = bystander.x
	obs[4] = bystander.y
	obs[5] = proximity
	LidarBinning.append_ring(obs, to_goal_frame * arena.hazards, LIDAR_BINS, LIDAR_RANGE)
	return {"obs": obs}


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	_body.steering = _get_steering(action)


func reset() -> void:
	_body.respawn()


func _get_steering(action: Dictionary) -> Vector2:
	var move: Array = action["move"]
	return (_heading * move[0] - _heading.orthogonal() * move[1]).limit_length()
