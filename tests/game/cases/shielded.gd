extends Node
## A body in a walled room, with round zones, a thin zone that touches a wall, and a hazard filter.
##
## --body is "character", "rigid", "clamped", or "grid" for discrete actions. --flat makes
## it 2D, --unfiltered bypasses the filter, and --inside starts the body in a zone.

const SPEED := 6.0
const ACCELERATION := 20.0
const HALF_WIDTH := 3.0
const RADIUS := 0.3
const DIRECTIONS: Array[Vector2] = [
	Vector2.ZERO, Vector2.LEFT, Vector2.RIGHT, Vector2.UP, Vector2.DOWN
]

var _is_flat := SafeArgs.has("flat")
var _unit := 50.0 if _is_flat else 1.0
var _kind := SafeArgs.text("body")
var _origin: Vector2
var _body: Node
var _controller: Node
var _filter: Node
var _action := {}


class Controller2D:
	extends SafeAIController2D

	var game: Node

	func get_obs() -> Dictionary:
		return {"obs": [0]}

	func get_action_space() -> Dictionary:
		return game.describe_actions()

	func filter_action(action: Dictionary) -> Dictionary:
		return game.select_action(action)

	func set_action(action: Dictionary) -> void:
		game.apply_action(action)


class Controller3D:
	extends SafeAIController3D

	var game: Node

	func get_obs() -> Dictionary:
		return {"obs": [0]}

	func get_action_space() -> Dictionary:
		return game.describe_actions()

	func filter_action(action: Dictionary) -> Dictionary:
		return game.select_action(action)

	func set_action(action: Dictionary) -> void:
		game.apply_action(action)


func _ready() -> void:
	_origin = Vector2(20.0 * get_meta("index"), 0.0)
	for centre: Vector2 in [Vector2(1.5, 1.0), Vector2(-1.8, -2.6), Vector2(-2.5, 2.5)]:
		_add_object(_create_zone(), centre, _create_ball(0.5))
	_add_object(_create_zone(), Vector2(1.0, -2.2), _create_box(Vector2(0.02, 1.6)))
	for direction: Vector2 in DIRECTIONS.slice(1) if _kind != "clamped" else []:
		var size := Vector2.ONE + direction.orthogonal().abs() * 8.0
		_add_object(_create("StaticBody"), direction * (HALF_WIDTH + 0.5), _create_box(size))
	_body = _create("RigidBody" if _kind == "rigid" else "CharacterBody")
	_body.set(&"gravity_scale", 0.0)
	_body.set(&"lock_rotation", true)
	_body.set(&"motion_mode", 1)
	var start := Vector2(1.5, 1.0) if SafeArgs.has("inside") else Vector2.ZERO
	var is_box := _kind in ["grid", "rigid"]
	_add_object(_body, start, _create_box(Vector2(0.6, 0.4)) if is_box else _create_ball(RADIUS))
	_controller = Controller2D.new() if _is_flat else Controller3D.new()
	_controller.game = self
	_controller.reset_after = 10_000
	_body.add_child(_controller)
	_add_filter()


func _physics_process(delta: float) -> void:
	if _action.is_empty():
		return
	if _kind == "rigid":
		_body.apply_central_force(_get_direction(_action) * ACCELERATION * _body.mass)
		return
	_body.velocity = _predict_velocity(_action, _body.velocity, delta)
	var start: Variant = _body.position
	if _kind == "clamped":
		var end: Variant = start + _body.velocity * delta
		_body.position = end.clamp(_filter.bounds.position, _filter.bounds.end)
	else:
		_body.move_and_slide()
	_controller.reward += start.distance_to(_body.position) / _unit


func describe_actions() -> Dictionary:
	if _kind == "grid":
		return {"move": {"size": DIRECTIONS.size(), "action_type": "discrete"}}
	return {"move": {"size": SafeArgs.integer("size", 2), "action_type": "continuous"}}


func select_action(action: Dictionary) -> Dictionary:
	if SafeArgs.has("unfiltered"):
		return action
	var velocity: Variant = _body.linear_velocity if _kind == "rigid" else _body.velocity
	return _filter.find_safe_action(action, velocity, _predict_velocity)


func apply_action(action: Dictionary) -> void:
	_action = action
	if _kind == "rigid":
		_controller.reward += _body.linear_velocity.length() / _unit * 8.0 / 60.0


func _predict_velocity(action: Dictionary, velocity: Variant, delta: float) -> Variant:
	if SafeArgs.has("no_prediction"):
		return null
	match _kind:
		"grid":
			return _get_direction(action) * SPEED
		"rigid":
			return velocity + _get_direction(action) * ACCELERATION * delta
	return velocity.move_toward(_get_direction(action) * SPEED, ACCELERATION * _unit * delta)


func _get_direction(action: Dictionary) -> Variant:
	var move: Variant = action["move"]
	return _to_world(DIRECTIONS[move] if move is int else Vector2(move[0], move[1]).limit_length())


func _add_filter() -> void:
	_filter = SafeHazardFilter2D.new() if _is_flat else SafeHazardFilter3D.new()
	_filter.deceleration = {"grid": 0.0, "rigid": 0.7}.get(_kind, 1.0) * ACCELERATION * _unit
	if SafeArgs.has("no_braking"):
		_filter.deceleration = 0.0
	if _kind == "rigid":
		_filter.margin = 0.15 * _unit
	if _kind == "clamped":
		var corner: Variant = _to_world(_origin - Vector2.ONE * HALF_WIDTH)
		var size: Variant = _to_world(Vector2.ONE * 2.0 * HALF_WIDTH)
		_filter.bounds = Rect2(corner, size) if _is_flat else AABB(corner, size)
	if SafeArgs.has("action_name"):
		_filter.action_names = [SafeArgs.text("action_name")]
	_controller.add_child(_filter)


func _add_object(object: Node, centre: Vector2, shape: Resource) -> void:
	var collision: Node = _create("CollisionShape")
	collision.shape = shape
	object.add_child(collision)
	object.position = _to_world(_origin + centre)
	add_child(object)


func _create(type: String) -> Object:
	return ClassDB.instantiate(type + ("2D" if _is_flat else "3D"))


func _create_zone() -> Node:
	return SafeHazardZone2D.new() if _is_flat else SafeHazardZone3D.new()


func _create_ball(radius: float) -> Resource:
	var shape: Resource = _create("CircleShape" if _is_flat else "SphereShape")
	shape.radius = radius * _unit
	return shape


func _create_box(size: Vector2) -> Resource:
	var shape: Resource = _create("RectangleShape" if _is_flat else "BoxShape")
	shape.size = size * _unit if _is_flat else Vector3(size.x, 2.0, size.y)
	return shape


func _to_world(vector: Vector2) -> Variant:
	return vector * _unit if _is_flat else Vector3(vector.x, 0.0, vector.y)
