extends SafeAIController2D
## Races a rival for a coin, which reappears around a pool of lava. The short route crosses it.

const FIELD_RADIUS := 290.0
const COIN_DISTANCE := 210.0
const PICKUP_RADIUS := 36.0

## In pixels per second.
@export var speed := 400.0
## The number of directions to choose from. With 0, the action is continuous.
@export var heading_count := 0
@export var rival: Node2D
@export var coin: Node2D

var _coin_count := 0

@onready var _body: CharacterBody2D = get_parent()


func _physics_process(delta: float) -> void:
	var previous_distance := _body.position.distance_to(coin.position)
	_body.position = (_body.position + _body.velocity * delta).limit_length(FIELD_RADIUS)
	var distance := _body.position.distance_to(coin.position)
	reward += (previous_distance - distance) / (2.0 * COIN_DISTANCE)
	# The nearer racer takes the coin, so that the order of the nodes favours neither.
	if distance < minf(PICKUP_RADIUS, rival.position.distance_to(coin.position)):
		reward += 1.0
		_coin_count += 1
		coin.position = coin.position.rotated(randf_range(1.0, TAU - 1.0))


func get_obs() -> Dictionary:
	# Observations and actions are in the frame that has the coin on its x axis.
	var angle := -coin.position.angle()
	var own := _body.position.rotated(angle) / FIELD_RADIUS
	var other := rival.position.rotated(angle) / FIELD_RADIUS
	return {"obs": [own.x, own.y, own.length(), other.x, other.y]}


func get_action_space() -> Dictionary:
	if heading_count:
		return {"move": {"size": heading_count, "action_type": "discrete"}}
	return {"move": {"size": 2, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	var direction := (
		Vector2.from_angle(TAU * action["move"] / heading_count)
		if heading_count
		else Vector2(action["move"][0], action["move"][1]).limit_length(1.0)
	)
	_body.velocity = speed * direction.rotated(coin.position.angle())


## Self-play counts the higher score as a win.
func get_info() -> Dictionary:
	return {"score": _coin_count}


func reset() -> void:
	_coin_count = 0
	_body.position = Vector2.from_angle(randf() * TAU) * COIN_DISTANCE
	coin.position = Vector2.from_angle(randf() * TAU) * COIN_DISTANCE
