extends SafeAIController2D
## Prints each observation and the resulting action.

var _tick_count := 0


func _init() -> void:
	decides_on_request = SafeArgs.has("request_every")


func _physics_process(_delta: float) -> void:
	_tick_count += 1
	if decides_on_request and _tick_count % SafeArgs.integer("request_every", 1) == 0:
		request_decision()


func get_obs() -> Dictionary:
	return {"név": [_tick_count, sin(_tick_count)] + ([0] if SafeArgs.has("wider") else [])}


func get_action_space() -> Dictionary:
	return {
		"z": {"size": 2, "action_type": "continuous"},
		"a": {"size": 5, "action_type": "discrete"},
	}


func set_action(action: Dictionary) -> void:
	print(JSON.stringify({"who": name, "obs": get_obs()["név"], "action": action}, "", false))
