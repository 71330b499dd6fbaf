extends RefCounted
## Lists the actions that a filter may apply in place of the policy's.

const SafeActionMask := preload("../inference/action_mask.gd")
const SafeAgentInterface := preload("../inference/agent_interface.gd")

const MAX_CANDIDATES := 1024
## The values to try for each continuous entry, besides its own. More entries get the coarse grid.
const FINE_GRID: Array[float] = [-1.0, -0.5, 0.0, 0.5, 1.0]
const COARSE_GRID: Array[float] = [-1.0, 0.0, 1.0]
const MAX_FINE_ENTRIES := 2

## Why no candidates can be listed, or an empty string.
var error := ""

var _controller: Node
var _action_names: Array
var _choice_counts: Dictionary[String, int]
var _grid: Array[float]


## Only the actions in [param action_names] vary, or all of them if it is empty.
func _init(controller: Node, action_names: PackedStringArray) -> void:
	var space: Dictionary = controller.get_action_space()
	_controller = controller
	_action_names = Array(action_names) if action_names else space.keys()
	if not space.has_all(_action_names):
		error = "action_names is %s, but the actions are %s." % [_action_names, space.keys()]
		return
	_choice_counts = SafeActionMask.count_choices(space)
	var entry_count := 0
	var candidate_count := 1.0
	for action_name: String in _action_names:
		candidate_count *= _choice_counts.get(action_name, 1)
		entry_count += 0 if action_name in _choice_counts else space[action_name]["size"]
	_grid = FINE_GRID if entry_count <= MAX_FINE_ENTRIES else COARSE_GRID
	candidate_count *= pow(_grid.size() + 1, entry_count)
	if candidate_count > MAX_CANDIDATES:
		var template := "There are %.0f actions to try, and the limit is %d. %s"
		var advice := "Set action_names to the actions that move the body."
		error = template % [candidate_count, MAX_CANDIDATES, advice]


## Returns each allowed variation of [param action]. A variation follows those that it extends.
func list_candidates(action: Dictionary) -> Array[Dictionary]:
	var has_mask := SafeAgentInterface.has_action_mask(_controller)
	var mask: Dictionary = _controller.get_action_mask() if has_mask else {}
	var candidates: Array[Dictionary] = [action]
	for action_name: String in _action_names:
		if action_name in _choice_counts:
			for base: Dictionary in candidates.duplicate():
				for choice in _choice_counts[action_name]:
					if choice != action[action_name]:
						candidates.append(base.merged({action_name: choice}, true))
			continue
		for index: int in action[action_name].size():
			for base: Dictionary in candidates.duplicate():
				for value in _grid:
					var values: Array = base[action_name].duplicate()
					values[index] = value
					candidates.append(base.merged({action_name: values}, true))
	return candidates.filter(
		func(candidate: Dictionary) -> bool:
			return SafeActionMask.find_forbidden_action(mask, candidate).is_empty()
	)
