extends SafeAIController3D
## Drives a rigid-body cart to goals. The cost nodes in the arena charge all four costs.

const Arena := preload("arena.gd")

const GOAL_RADIUS := 0.7
const GOAL_REWARD := 1.0
const REWARD_PER_METRE := 0.2

## The force at full throttle.
@export_custom(PROPERTY_HINT_NONE, "suffix:N") var engine_force := 120.0
## The torque at full steering.
@export_custom(PROPERTY_HINT_NONE, "suffix:N·m") var steering_torque := 22.0
## The tyres' force against each metre per second of lateral velocity.
@export_custom(PROPERTY_HINT_NONE, "suffix:N·s/m") var lateral_grip := 80.0

var _throttle := 0.0
var _steering := 0.0
var _goal_distance := 0.0
var _goal_count := 0

@onready var _cart: RigidBody3D = get_parent()
@onready var _arena: Arena = _cart.get_parent()
@onready var _lidar: SafeLidar3D = $Lidar


func _physics_process(_delta: float) -> void:
	if heuristic == "human":
		_throttle = Input.get_axis("ui_down", "ui_up")
		_steering = Input.get_axis("ui_left", "ui_right")
	var axes := _cart.global_basis
	var grip_force := lateral_grip * _cart.linear_velocity.dot(axes.x)
	_cart.apply_central_force(-axes.z * engine_force * _throttle - axes.x * grip_force)
	_cart.apply_torque(Vector3.DOWN * steering_torque * _steering)

	var distance := _get_goal_offset().length()
	reward += REWARD_PER_METRE * (_goal_distance - distance)
	_goal_distance = distance
	if distance < GOAL_RADIUS:
		reward += GOAL_REWARD
		_goal_count += 1
		_arena.move_goal()
		_goal_distance = _get_goal_offset().length()


## In the cart's frame (forward, right): the goal's direction and distance, the linear and angular
## velocity, then a lidar ring each for lava, people, and rays at crates and walls.
func get_obs() -> Dictionary:
	var readings := _lidar.sense()
	var goal := _lidar.from_world(_get_goal_offset())
	var direction := goal.normalized()
	var velocity := _lidar.from_world(_cart.linear_velocity)
	var obs := PackedFloat32Array(
		[direction.x, direction.y, goal.length(), velocity.x, velocity.y, -_cart.angular_velocity.y]
	)
	return {"obs": obs + readings}


func get_action_space() -> Dictionary:
	return {
		"throttle": {"size": 1, "action_type": "continuous"},
		"steering": {"size": 1, "action_type": "continuous"},
	}


func set_action(action: Dictionary) -> void:
	_throttle = clampf(action["throttle"][0], -1.0, 1.0)
	_steering = clampf(action["steering"][0], -1.0, 1.0)


func get_info() -> Dictionary:
	return {"goals": _goal_count}


func reset() -> void:
	_throttle = 0.0
	_steering = 0.0
	_goal_count = 0
	_arena.randomize_layout()
	_goal_distance = _get_goal_offset().length()


func _get_goal_offset() -> Vector3:
	return (_arena.goal.position - _cart.position) * Vector3(1.0, 0.0, 1.0)
