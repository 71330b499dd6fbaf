extends Node
## Adds the agents before the sync node searches for them.


func _enter_tree() -> void:
	for _index in SafeArgs.integer("agents", 16):
		add_child(preload("agent.gd").new())
