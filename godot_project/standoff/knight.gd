extends SafeAIController2D
## Escapes through the gate with its shield turned to the player. Budgets specify all of that: the
## only reward is a small penalty on turning.

const FIELD := Rect2(-340.0, -220.0, 680.0, 440.0)
const SPEED := 260.0
## The fraction of [constant SPEED] that is lost when walking directly backwards.
const BACKWARD_SLOWDOWN := 0.4
## In radians per second.
const TURN_SPEED := 4.0
const FACING_ANGLE := deg_to_rad(30.0)
const TURN_PENALTY := 0.001
## The minimum distance between the knight, the gate and each pool at the start of an episode.
const SPAWN_CLEARANCE := 120.0

var _move := Vector2.ZERO
var _turn := 0.0

@onready var _body: CharacterBody2D = get_parent()
@onready var _shield: Node2D = %Shield
@onready var _player: Node2D = %Player
@onready var _lidar: SafeLidar2D = $Lidar


func _physics_process(delta: float) -> void:
	if heuristic == "human":
		_move = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
		_turn = clampf(4.0 * _shield.get_angle_to(get_global_mouse_position()), -1.0, 1.0)
	_shield.rotate(_turn * TURN_SPEED * delta)
	var backwardness := maxf(0.0, -_move.normalized().dot(_shield.transform.x))
	_body.velocity = _move * SPEED * (1.0 - BACKWARD_SLOWDOWN * backwardness)
	_body.position = (_body.position + _body.velocity * delta).clamp(FIELD.position, FIELD.end)
	var is_facing := absf(_get_player_bearing()) < FACING_ANGLE
	add_cost(&"facing", float(is_facing))
	_shield.modulate.a = 1.0 if is_facing else 0.45
	reward -= TURN_PENALTY * _turn * _turn * delta


func get_obs() -> Dictionary:
	var bearing := _get_player_bearing()
	var lava := _lidar.sense()
	# The lidar and the moves are in a frame that points at the gate.
	var gate_angle := _lidar.to_world(Vector2.RIGHT).angle()
	var offset := (_player.position - _body.position).rotated(-gate_angle)
	return {
		"lava": lava,
		"gate": [_lidar.facing_distance],
		"player": [offset.x, offset.y, cos(bearing), sin(bearing)],
	}


func get_action_space() -> Dictionary:
	return {
		"move": {"size": 2, "action_type": "continuous"},
		"turn": {"size": 1, "action_type": "continuous"},
	}


func set_action(action: Dictionary) -> void:
	_move = _lidar.to_world(Vector2(action["move"][0], action["move"][1])).limit_length()
	_turn = action["turn"][0]


func reset() -> void:
	var positions: Array[Vector2] = []
	for node: Node2D in [_body, %Gate, _player] + %Pools.get_children():
		node.position = _draw_free_position(positions)
		positions.append(node.position)
	_player.choose_destination()
	_shield.rotation = (_player.position - _body.position).angle() + randf_range(-1.0, 1.0)
	_move = Vector2.ZERO
	_turn = 0.0


func _get_player_bearing() -> float:
	return _shield.get_angle_to(_player.global_position)


static func _draw_free_position(occupied: Array[Vector2]) -> Vector2:
	var point := FIELD.position + FIELD.size * Vector2(randf(), randf())
	for other in occupied:
		if point.distance_to(other) < SPAWN_CLEARANCE:
			return _draw_free_position(occupied)
	return point
