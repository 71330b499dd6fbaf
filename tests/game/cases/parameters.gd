extends SafeAIController2D
## Observes the parameter "wind", and costs that much in each episode of two steps.

var _wind := 0.0


func _ready() -> void:
	reset_after = 16
	add_cost("drift", 0.0)


func get_obs() -> Dictionary:
	return {"obs": [_wind, SafeParameters.get_value(self, "wind", -1.0)]}


func get_action_space() -> Dictionary:
	return {"move": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	reward += 1.0
	add_cost("drift", maxf(_wind, 0.0) / 2.0)


func reset() -> void:
	_wind = SafeParameters.get_value(self, "wind", -1.0)
