extends AIController3D
## A plugin controller with a stack, a mask and a filter. It observes its last action.

var observation_stack := 2

var _push := 0.0


func _physics_process(delta: float) -> void:
	super(delta)
	if needs_reset:
		reset()
		_push = 0.0


func get_obs() -> Dictionary:
	return {"obs": [_push]}


func get_reward() -> float:
	return reward


func get_action_space() -> Dictionary:
	return {"a": {"size": 4, "action_type": "discrete"}}


func get_action_mask() -> Dictionary:
	return {"a": [false, true, true, true]}


func filter_action(action: Dictionary) -> Dictionary:
	return {"a": mini(action["a"], 2)}


func set_action(action: Dictionary) -> void:
	_push = action["a"]
