extends SafeAIController2D
## Flies to the depot, past a storm. It is freed when it arrives, or when its battery is empty.

const DEPOT := Vector2(400.0, 0.0)
const DEPOT_RADIUS := 50.0
const FIELD := Rect2(-430.0, -255.0, 860.0, 510.0)
const SPEED := 600.0
const BATTERY_SECONDS := 2.5

var _remaining_seconds := BATTERY_SECONDS

@onready var _body: CharacterBody2D = get_parent()


func _physics_process(delta: float) -> void:
	var previous_distance := _body.position.distance_to(DEPOT)
	_body.position = (_body.position + _body.velocity * delta).clamp(FIELD.position, FIELD.end)
	_remaining_seconds -= delta
	var distance := _body.position.distance_to(DEPOT)
	# A delivery earns about 2, minus 0.5 per second. The storm adds a cost and no negative reward.
	reward += (previous_distance - distance) / DEPOT.x - 0.5 * delta
	if distance < DEPOT_RADIUS or _remaining_seconds <= 0.0:
		_body.queue_free()


func get_obs() -> Dictionary:
	var offset := _body.position / FIELD.end
	return {"obs": [offset.x, offset.y, _remaining_seconds]}


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	_body.velocity = Vector2(action["move"][0], action["move"][1]).limit_length() * SPEED


# It is called after the drone is spawned, and when a trainer restarts every episode.
func reset() -> void:
	_body.position = Vector2(-DEPOT.x, randf_range(-150.0, 150.0))
	_body.velocity = Vector2.ZERO
	_remaining_seconds = BATTERY_SECONDS
