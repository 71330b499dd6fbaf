extends RefCounted
## Enforces a controller's action mask, and calls its [code]filter_action()[/code].

const SafeActionMask := preload("../inference/action_mask.gd")
const SafeAgentInterface := preload("../inference/agent_interface.gd")
const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafeObserver := preload("observer.gd")

## Charged 1 for each action that the filter changes.
const COST_NAME := &"intervention"

var has_filter: bool

var _controller: Node
var _observer: SafeObserver
var _report_error: Callable
var _add_cost: Callable
var _choice_counts: Variant


static func is_needed(controller: Node) -> bool:
	return (
		SafeAgentInterface.has_action_mask(controller)
		or SafeAgentInterface.has_action_filter(controller)
	)


func _init(
	controller: Node, observer: SafeObserver, report_error: Callable, add_cost: Callable
) -> void:
	_controller = controller
	_observer = observer
	_report_error = report_error
	_add_cost = add_cost
	has_filter = SafeAgentInterface.has_action_filter(controller)
	if has_filter:
		SafeCostRegistry.declare_cost(COST_NAME)


## Returns the argument of [code]set_action()[/code], or an empty dictionary if there is none.
func resolve_action(action: Dictionary) -> Dictionary:
	var mask := _observer.mask
	var forbidden_name := SafeActionMask.find_forbidden_action(mask, action)
	if forbidden_name.is_empty():
		return _filter_action(action) if has_filter else action
	# The observer has reported a mask that allows nothing, unless the agent had no decision to make.
	if true in mask[forbidden_name]:
		var template := 'received choice %d of "%s", which its get_action_mask() forbids.'
		_report_error.call(template % [action[forbidden_name], forbidden_name])
	return {}


func _filter_action(action: Dictionary) -> Dictionary:
	var result: Variant = _controller.filter_action(action.duplicate(true))
	if result is Dictionary and result == action:
		return action
	var filtered := _parse_action(result, action)
	if filtered.is_empty():
		var template := "must return an action like %s from filter_action(), but got %s. %s"
		var rule := "It needs the same names and sizes, finite floats, and an int for a choice."
		_report_error.call(template % [action, str(result).left(200), rule])
		return {}
	if is_equal_action(filtered, action):
		return action
	var forbidden_name := SafeActionMask.find_forbidden_action(_observer.read_mask(), filtered)
	if forbidden_name:
		var template := 'returns choice %d of "%s" from filter_action(), which its mask forbids.'
		_report_error.call(template % [filtered[forbidden_name], forbidden_name])
		return {}
	_add_cost.call(COST_NAME, 1.0)
	return filtered


## Whether two valid actions differ by no more than rounding.
static func is_equal_action(first: Dictionary, second: Dictionary) -> bool:
	for key: String in first:
		if first[key] is int:
			if first[key] != second[key]:
				return false
			continue
		for index: int in first[key].size():
			if not is_equal_approx(first[key][index], second[key][index]):
				return false
	return true


# Returns result in the format of original, clipped as a trainer's action is. Empty if malformed.
func _parse_action(result: Variant, original: Dictionary) -> Dictionary:
	if result is not Dictionary or result.size() != original.size():
		return {}
	if _choice_counts == null:
		_choice_counts = SafeActionMask.count_choices(_controller.get_action_space())
	var action := {}
	for key: String in original:
		var value: Variant = result.get(key)
		if key in _choice_counts:
			if value is not int or value < 0 or value >= _choice_counts[key]:
				return {}
			action[key] = value
		else:
			var numbers: Array = Array(value) if typeof(value) >= TYPE_ARRAY else []
			if numbers.size() != original[key].size() or not numbers.all(_is_finite_number):
				return {}
			action[key] = numbers.map(clampf.bind(-1.0, 1.0))
	return action


static func _is_finite_number(value: Variant) -> bool:
	return (value is float or value is int) and is_finite(value)
