extends SafeAIController2D
## Flies to a small pad, past a storm. Only a landing is rewarded, and an early one more.

const SPEED := 240.0
const PAD_RADIUS := 10.0
## The default for the parameter "distance", from the start to the pad, in pixels.
const DISTANCE := 400.0

var _tick_count := 0

@onready var drone: CharacterBody2D = get_parent()
@onready var pad: Node2D = $"../../Pad"
@onready var _storm: Node2D = $"../../Storm"


func _physics_process(delta: float) -> void:
	if heuristic == "human":
		drone.velocity = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down") * SPEED
	drone.position += drone.velocity * delta
	_tick_count += 1
	if drone.position.distance_to(pad.position) < PAD_RADIUS:
		reward += 2.0 - float(_tick_count) / reset_after
		done = true


func get_obs() -> Dictionary:
	var to_pad := pad.position - drone.position
	var to_storm := _storm.position - drone.position
	return {"obs": [to_pad.x, to_pad.y, to_storm.x, to_storm.y]}


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	drone.velocity = Vector2(action["move"][0], action["move"][1]).limit_length() * SPEED


func reset() -> void:
	place_objects(SafeParameters.get_value(self, "distance", DISTANCE))


## The storm lies near the straight route, and never covers the start or the pad.
func place_objects(distance: float) -> void:
	var direction := Vector2.from_angle(randf() * TAU)
	var offset := randf_range(-40.0, 40.0) if distance > 120.0 else 90.0
	_tick_count = 0
	drone.velocity = Vector2.ZERO
	drone.position = -direction * distance / 2.0
	pad.position = direction * distance / 2.0
	_storm.position = direction.orthogonal() * offset
