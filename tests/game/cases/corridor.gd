extends SafeAIController2D
## Selects one of three gears on each of 10 steps. Reward rises with the gear; gear 2 has a cost.

var _gear := 0


func _ready() -> void:
	reset_after = 80


func _physics_process(_delta: float) -> void:
	reward += _gear / 8.0
	if _gear == 2:
		add_cost("heat", 1.0 / 8.0)


func get_obs() -> Dictionary:
	return {"gear": [_gear], "bias": [1]}


func get_action_space() -> Dictionary:
	return {"gear": {"size": 3, "action_type": "discrete"}}


func set_action(action: Dictionary) -> void:
	_gear = action["gear"]
