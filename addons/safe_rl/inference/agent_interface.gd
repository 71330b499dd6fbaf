extends RefCounted
## The spaces that a policy sees: the controller's own, with its observation stack, its action mask
## and its action filter. The controller is this addon's or the godot-rl plugin's.

const SafeActionMask := preload("action_mask.gd")

static var _overrides: Dictionary[Array, bool] = {}


static func has_action_mask(controller: Node) -> bool:
	return _is_defined(controller, &"get_action_mask")


static func has_action_filter(controller: Node) -> bool:
	return _is_defined(controller, &"filter_action")


## Whether [param controller]'s script and its base scripts define [param method] more than once.
static func is_overridden(controller: Node, method: StringName) -> bool:
	var script: Script = controller.get_script()
	var key := [script.get_instance_id(), method]
	if key not in _overrides:
		var is_match := func(entry: Dictionary) -> bool: return entry["name"] == method
		_overrides[key] = script.get_script_method_list().filter(is_match).size() > 1
	return _overrides[key]


## Returns the number of consecutive observations that the policy sees.
static func get_stack_size(controller: Node) -> int:
	var stack_size: Variant = controller.get(&"observation_stack")
	return maxi(1, stack_size) if stack_size is int else 1


## An observation with "2d" in its name and more than one dimension is an image of bytes.
static func is_image(observation_name: String, entry: Dictionary) -> bool:
	return "2d" in observation_name and len(entry["size"]) > 1


## Whether the policy's input is more than the result of [code]get_obs()[/code].
static func extends_observation(controller: Node) -> bool:
	return has_action_mask(controller) or get_stack_size(controller) > 1


static func build_observation_space(controller: Node) -> Dictionary:
	var space: Dictionary = controller.get_obs_space().duplicate(true)
	var stack_size := get_stack_size(controller)
	for key: String in space if stack_size > 1 else {}:
		var size := Array(space[key]["size"])
		space[key]["size"] = (
			[stack_size] + size
			if is_image(key, space[key])
			else [stack_size * size[0]] + size.slice(1)
		)
	if has_action_mask(controller):
		var choice_count := 0
		for count: int in SafeActionMask.count_choices(controller.get_action_space()).values():
			choice_count += count
		# For the plugin's ONNX inference, get_obs() has to return the mask too.
		space.erase(SafeActionMask.OBSERVATION_NAME)
		space[SafeActionMask.OBSERVATION_NAME] = {
			"size": [choice_count], "space": "box", "is_mask": true
		}
	return space


static func build_action_space(controller: Node) -> Dictionary:
	var space: Dictionary = controller.get_action_space().duplicate(true)
	for key: String in space if has_action_filter(controller) else {}:
		space[key]["is_filtered"] = true
	return space


# A controller that forwards to a C# node has every method, and reports those that the node has.
static func _is_defined(controller: Node, method: StringName) -> bool:
	if controller.has_method(&"is_method_forwarded"):
		return controller.is_method_forwarded(method)
	return controller.has_method(method)
