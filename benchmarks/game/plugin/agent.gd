extends AIController3D
## The same agent on the godot-rl plugin, with one cost.

var _observations := preload("res://observations.gd").new()
var _cost := 0.0


func _ready() -> void:
	super()
	reset_after = 800


func get_obs() -> Dictionary:
	if needs_reset:
		done = true
		reset()
	if _observations.is_image:
		return {"camera_2d": _observations.pixels.hex_encode()}
	return {"obs": _observations.floats}


func get_obs_space() -> Dictionary:
	return _observations.get_space()


func get_action_space() -> Dictionary:
	return {"move": {"size": 2, "action_type": "continuous"}}


func get_reward() -> float:
	return reward


func get_info() -> Dictionary:
	return {"cost": _cost}


func set_action(action: Variant) -> void:
	var throttle: float = action["move"][0]
	reward += throttle
	_cost = 1.0 if throttle > 0.5 else 0.0
