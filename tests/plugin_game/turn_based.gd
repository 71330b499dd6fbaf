extends AIController3D
## Ends its episode and resets in every fifth set_action(), and never increments n_steps. It ignores
## needs_reset unless --reset_mode is "flag". Each action earns 1 and costs 1.

const Options := preload("res://options.gd")

const EPISODE_TURNS := 5

var _turn := 0
var _unreported_cost := 0.0


func _ready() -> void:
	add_to_group("AGENT")


func _physics_process(_delta: float) -> void:
	if needs_reset and Options.get_option("reset_mode") == "flag":
		reset()


func reset() -> void:
	super()
	_turn = 0


func get_obs() -> Dictionary:
	return {"obs": [_turn]}


func get_reward() -> float:
	return reward


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "discrete"}}


func set_action(_action: Variant) -> void:
	_turn += 1
	reward += 1.0
	_unreported_cost += 1.0
	if _turn == EPISODE_TURNS:
		done = true
		reset()


func get_info() -> Dictionary:
	var cost := _unreported_cost
	_unreported_cost = 0.0
	return {"cost": cost}
