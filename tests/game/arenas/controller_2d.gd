extends SafeAIController2D
## Delegates to its arena.

var arena: Node


func get_obs() -> Dictionary:
	return {"obs": [arena.observe.call()]}


func get_action_space() -> Dictionary:
	return {"a": {"size": 2, "action_type": "discrete"}}


func set_action(_action: Dictionary) -> void:
	pass


func get_info() -> Dictionary:
	return {"events": arena.events.duplicate(true)}


func reset() -> void:
	arena.reset_arena()
