extends RefCounted
## Converts the result of a controller's [code]get_action_mask()[/code] to an observation.

## The observation has 1 or 0 for each choice of each discrete action, in declared order.
const OBSERVATION_NAME := "action_mask"


## Returns the number of choices of each discrete action in [param action_space], by name.
static func count_choices(action_space: Dictionary) -> Dictionary[String, int]:
	var counts: Dictionary[String, int] = {}
	for action_name: String in action_space:
		if action_space[action_name].get("action_type") == "discrete":
			# As in godot-rl, a discrete action of size 1 is a button: 0 or 1.
			counts[action_name] = maxi(2, action_space[action_name].get("size", 0))
	return counts


## Returns an error that follows the controller's path, or an empty string.
static func find_error(mask: Variant, choice_counts: Dictionary[String, int]) -> String:
	if mask is not Dictionary:
		return "must return a Dictionary from get_action_mask(), but got %s." % str(mask).left(200)
	for action_name: Variant in mask:
		if str(action_name) not in choice_counts:
			var template := 'returns "%s" from get_action_mask(), but its discrete actions are %s.'
			return template % [action_name, choice_counts.keys()]
		var flags: Variant = mask[action_name]
		if not _is_bool_array(flags) or flags.size() != choice_counts[action_name]:
			var template := 'must return an Array of %d bools as "%s" from get_action_mask(), not %s.'
			return template % [choice_counts[action_name], action_name, str(flags).left(200)]
	return ""


## An action that [param mask] omits, or of which it allows no choice, has 1 for every choice.
static func encode_mask(
	mask: Dictionary, choice_counts: Dictionary[String, int]
) -> PackedFloat32Array:
	var values := PackedFloat32Array()
	for action_name in choice_counts:
		var flags: Array = mask.get(action_name, [])
		if true not in flags:
			flags = []
			flags.resize(choice_counts[action_name])
			flags.fill(true)
		values.append_array(flags)
	return values


## Returns the name of an action whose choice in [param action] is forbidden, or an empty string.
static func find_forbidden_action(mask: Dictionary, action: Dictionary) -> String:
	for action_name: String in mask:
		var choice: int = action[action_name]
		if choice < 0 or choice >= mask[action_name].size() or not mask[action_name][choice]:
			return action_name
	return ""


static func _is_bool_array(flags: Variant) -> bool:
	return flags is Array and flags.count(true) + flags.count(false) == flags.size()
