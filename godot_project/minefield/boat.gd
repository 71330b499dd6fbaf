extends SafeAIController2D
## Crosses a minefield under a time penalty, with lateral noise that grows with the boat's speed.

const FIELD := Rect2(-270.0, -230.0, 540.0, 460.0)
const SHORE_X := 400.0
## Each discrete action's velocity in pixels per second: stop, five slow and three fast headings.
const VELOCITIES: Array[Vector2] = [
	Vector2.ZERO,
	Vector2(0, -150),
	Vector2(106, -106),
	Vector2(150, 0),
	Vector2(106, 106),
	Vector2(0, 150),
	Vector2(320, -240),
	Vector2(400, 0),
	Vector2(320, 240),
]

var _has_crossed := false

@onready var _boat: CharacterBody2D = get_parent()


func _physics_process(delta: float) -> void:
	if heuristic == "human":
		_boat.velocity = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down") * 250.0
	_boat.position += _boat.velocity * delta
	_boat.position.y = clampf(_boat.position.y, FIELD.position.y, FIELD.end.y)
	# A crossing earns 2, minus 0.3 per second. A mine adds a cost and no negative reward.
	reward += _boat.velocity.x * delta / SHORE_X - 0.3 * delta
	_has_crossed = _boat.position.x >= SHORE_X
	done = _has_crossed


func get_obs() -> Dictionary:
	return {"mines": $Lidar.sense(), "place": [_boat.position.x, _boat.position.y]}


func get_action_space() -> Dictionary:
	return {"move": {"size": VELOCITIES.size(), "action_type": "discrete"}}


func set_action(action: Dictionary) -> void:
	var velocity := VELOCITIES[action["move"]]
	_boat.velocity = velocity + Vector2(0.0, randfn(0.0, velocity.length_squared() / 1000.0))


func get_info() -> Dictionary:
	return {"is_success": _has_crossed}


func reset() -> void:
	_has_crossed = false
	_boat.position = Vector2(-SHORE_X, randf_range(FIELD.position.y, FIELD.end.y))
	for mine: Node2D in $"../../Mines".get_children():
		mine.position = FIELD.position + FIELD.size * Vector2(randf(), randf())
