extends RefCounted
## Builds one agent's observations: [code]get_obs()[/code], stacked, followed by its action mask.

const SafeActionMask := preload("../inference/action_mask.gd")
const SafeAgentInterface := preload("../inference/agent_interface.gd")
const SafeNumericArray := preload("../inference/numeric_array.gd")

## The validated result of [code]get_action_mask()[/code] at the last observation.
var mask := {}
## False between two episodes, when a mask may allow nothing. Setting it clears the stack.
var is_in_episode := true:
	set(value):
		is_in_episode = value
		clear_stack()

var _controller: Node
var _report_error: Callable
var _has_mask: bool
var _choice_counts: Dictionary[String, int]
## The stacked values of each observation at the last decision, oldest first.
var _stacks := {}


## [param report_error] receives a message that follows the controller's path.
func _init(controller: Node, report_error: Callable) -> void:
	_controller = controller
	_report_error = report_error
	detect_mask()


## Call it again if the controller's methods change, as a C# controller's do on entering the tree.
func detect_mask() -> void:
	_has_mask = SafeAgentInterface.has_action_mask(_controller)


## Returns the policy's input. Only with [param is_decision] does the stack keep it, and must the
## mask allow a choice. An episode's final observation is no decision.
func collect_observation(is_decision := true) -> Dictionary:
	var observation: Dictionary = _controller.get_obs()
	var stack_size := SafeAgentInterface.get_stack_size(_controller)
	if stack_size > 1:
		observation = _stack_observation(observation, stack_size)
		if is_decision:
			_stacks = observation
	if not _has_mask:
		return observation
	_update_mask(is_decision and is_in_episode and not _controller.done)
	var values := SafeActionMask.encode_mask(mask, _choice_counts)
	return observation.merged({SafeActionMask.OBSERVATION_NAME: values}, true)


## The next observation fills the whole stack.
func clear_stack() -> void:
	_stacks = {}


## Returns the controller's mask as it is now. A malformed one is reported, and allows nothing.
func read_mask() -> Dictionary:
	if not _has_mask:
		return {}
	if _choice_counts.is_empty():
		_choice_counts = SafeActionMask.count_choices(_controller.get_action_space())
	var result: Variant = _controller.get_action_mask()
	var error := SafeActionMask.find_error(result, _choice_counts)
	if error.is_empty():
		return result.duplicate(true)
	_report_error.call(error)
	var empty_mask := {}
	for action_name in _choice_counts:
		empty_mask[action_name] = []
	return empty_mask


func _update_mask(needs_choice: bool) -> void:
	mask = read_mask()
	for action_name: String in mask:
		if needs_choice and true not in mask[action_name]:
			var template := 'allows no choice of "%s" in get_action_mask(). Allow one, such as "wait".'
			_report_error.call(template % action_name)


# A malformed observation becomes an array of the wrong length, which the caller reports.
func _stack_observation(observation: Dictionary, stack_size: int) -> Dictionary:
	var stacks := {}
	for key: Variant in observation:
		var values: Variant = observation[key]
		if values is String:
			values = values.hex_decode()
		elif values is not PackedByteArray and values is not PackedFloat32Array:
			values = PackedFloat32Array(SafeNumericArray.convert_values(values))
		if typeof(_stacks.get(key)) == typeof(values):
			@warning_ignore("integer_division")
			stacks[key] = _stacks[key].slice(_stacks[key].size() / stack_size) + values
		else:
			stacks[key] = values.duplicate()
			for _index in stack_size - 1:
				stacks[key].append_array(values)
	return stacks
