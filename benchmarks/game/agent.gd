extends SafeAIController3D
## Each step's reward is the throttle, and each cost is 1 while the throttle exceeds 0.5.

var _observations := preload("observations.gd").new()
var _cost_names: Array[StringName] = []


func _ready() -> void:
	reset_after = 800
	for index: int in ProjectSettings.get_setting("game/costs"):
		_cost_names.append(StringName("cost%d" % index))
		add_cost(_cost_names[-1], 0.0)


func get_obs() -> Dictionary:
	return (
		{"camera_2d": _observations.pixels}
		if _observations.is_image
		else {"obs": _observations.floats}
	)


func get_obs_space() -> Dictionary:
	return _observations.get_space()


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	var throttle: float = action["move"][0]
	reward += throttle
	if throttle > 0.5:
		for cost_name in _cost_names:
			add_cost(cost_name, 1.0)
