extends SafeAIController3D
## Observes its last action and a 2×3 image.

var _last_action := [0, 0, 0, 0]


func get_obs() -> Dictionary:
	return {"név": _last_action, "camera_2d": PackedByteArray([0, 1, 2, 3, 4, 255]).hex_encode()}


func get_obs_space() -> Dictionary:
	return {
		"név": {"size": [4], "space": "box"},
		"camera_2d": {"size": [1, 2, 3], "space": "box"},
	}


func get_action_space() -> Dictionary:
	return {
		"z": {"size": 2, "action_type": "continuous"},
		"выбор": {"size": 5, "action_type": "discrete"},
		"a": {"size": 1, "action_type": "continuous"},
	}


func set_action(action: Dictionary) -> void:
	_last_action = action["z"] + [action["выбор"]] + action["a"]
