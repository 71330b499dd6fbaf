extends Node
## An internal node that is processed between two siblings, and reports which branch is processed
## next. Godot processes nodes of equal priority in tree order.

## [param branch_id] is an instance id, or 0 if the next sibling is no branch.
signal reached(branch_id: int)

## The branch that is expected to follow, if any.
var next_branch: Node


func _init() -> void:
	process_mode = PROCESS_MODE_ALWAYS


func _physics_process(_delta: float) -> void:
	reached.emit(_get_next_branch_id())


func _process(_delta: float) -> void:
	reached.emit(_get_next_branch_id())


# The game may have reordered the siblings.
func _get_next_branch_id() -> int:
	if not is_instance_valid(next_branch):
		return 0
	var host := get_parent()
	var expected_index := 0 if host == next_branch.get_parent() else host.get_index() + 1
	return next_branch.get_instance_id() if next_branch.get_index() == expected_index else 0
