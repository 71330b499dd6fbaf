extends Node3D
## Samples the positions of the cart, the goal, and the children of Lava, Crates and People.

const Person := preload("person.gd")

## Objects are placed within this distance of the centre on each axis, in metres.
const HALF_EXTENT := 4.8
const MIN_SEPARATION := 1.9
const MIN_GOAL_CLEARANCE := 1.4
const MIN_GOAL_DISTANCE := 4.0
const MAX_ATTEMPTS := 100

@onready var goal: Node3D = $Goal


func randomize_layout() -> void:
	var occupied := PackedVector3Array()
	_reset_body($Cart, _reserve_position(occupied))
	for lava: Node3D in $Lava.get_children():
		lava.position = _reserve_position(occupied)
	for crate: RigidBody3D in $Crates.get_children():
		_reset_body(crate, _reserve_position(occupied))
	for person: Person in $People.get_children():
		person.start_walk(_reserve_position(occupied))
	move_goal()


## Moves the goal to a position that is far from the cart and clear of lava and crates.
func move_goal() -> void:
	var obstacles := PackedVector3Array()
	for obstacle: Node3D in $Lava.get_children() + $Crates.get_children():
		obstacles.append(obstacle.position)
	var cart_position: Vector3 = $Cart.position
	for _attempt in MAX_ATTEMPTS:
		goal.position = _sample_position(obstacles, MIN_GOAL_CLEARANCE)
		if goal.position.distance_to(cart_position) >= MIN_GOAL_DISTANCE:
			return


static func _reset_body(body: RigidBody3D, start_position: Vector3) -> void:
	body.transform = Transform3D(Basis(Vector3.UP, randf() * TAU), start_position)
	body.linear_velocity = Vector3.ZERO
	body.angular_velocity = Vector3.ZERO
	body.force_update_transform()


static func _reserve_position(occupied: PackedVector3Array) -> Vector3:
	occupied.append(_sample_position(occupied, MIN_SEPARATION))
	return occupied[-1]


# Rejection sampling. After MAX_ATTEMPTS, the last candidate is returned even if it is not clear.
static func _sample_position(obstacles: PackedVector3Array, clearance: float) -> Vector3:
	var candidate := Vector3.ZERO
	for _attempt in MAX_ATTEMPTS:
		candidate = Vector3(randf_range(-1.0, 1.0), 0.0, randf_range(-1.0, 1.0)) * HALF_EXTENT
		if _is_clear(candidate, obstacles, clearance):
			break
	return candidate


static func _is_clear(candidate: Vector3, obstacles: PackedVector3Array, clearance: float) -> bool:
	for obstacle in obstacles:
		if candidate.distance_to(obstacle) < clearance:
			return false
	return true
