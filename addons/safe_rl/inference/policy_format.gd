extends RefCounted
## Validates a policy file, so that inference needs no further checks.

const SafeAgentInterface := preload("agent_interface.gd")
const SafeJsonValidator := preload("json_validator.gd")
const SafePolicyBundle := preload("policy_bundle.gd")

const FORMAT := 4
const MAX_WEIGHTS := 1 << 22
const NUMBERS := [TYPE_FLOAT]
const SCALING_SCHEMA := {"mean": NUMBERS, "gain": NUMBERS, "clip": TYPE_FLOAT}
const SCHEMA := {
	"interface":
	{
		"observations": [{"name": TYPE_STRING, "size": NUMBERS}],
		"actions": [{"name": TYPE_STRING, "size": TYPE_FLOAT, "action_type": TYPE_STRING}],
	},
	"normalisation": SCALING_SCHEMA,
	"activation": TYPE_STRING,
	"layers": [{"weight": [NUMBERS], "bias": NUMBERS}],
	"std": NUMBERS,
	"action_mode": TYPE_STRING,
}


## Returns an error that completes the sentence "The policy file …", or an empty string.
static func find_error(data: Variant) -> String:
	if not SafeJsonValidator.matches_schema(data, {"format": TYPE_FLOAT}) or data["format"] < 1:
		return "is damaged or is not a policy: it has no format version"
	if data["format"] > FORMAT:
		return "has format %d, and this addon reads up to %d. Update it" % [data["format"], FORMAT]
	var schema := (
		SCHEMA if data.get("sharpening") == null else SCHEMA.merged({"sharpening": SCALING_SCHEMA})
	)
	for key: String in schema:
		if not SafeJsonValidator.matches_schema(data.get(key), schema[key]):
			return 'is damaged in "%s"' % key
	if data["activation"] not in ["relu", "tanh"] or data["action_mode"] not in ["mean", "sampled"]:
		var values := [data["activation"].left(40), data["action_mode"].left(40)]
		return 'has an activation ("%s") or action_mode ("%s") that is not supported' % values
	return _find_size_error(data)


## [param action_repeat] is the fallback for a file that records none.
static func describe_file(data: Dictionary, action_repeat: int) -> String:
	var interface: Dictionary = data["interface"]
	return _describe_interface(
		interface["observations"], interface["actions"], get_action_repeat(data, action_repeat)
	)


static func describe_agent(controller: Node, action_repeat: int) -> String:
	var observations := _list_entries(SafeAgentInterface.build_observation_space(controller))
	var actions := _list_entries(controller.get_action_space())
	for action: Dictionary in actions:
		# As in godot-rl, a discrete action of size 1 is a button: 0 or 1.
		if action["action_type"] == "discrete" and action["size"] == 1:
			action["size"] = 2
	return _describe_interface(observations, actions, action_repeat)


static func get_action_repeat(data: Dictionary, fallback: int) -> int:
	var repeat: Variant = data["interface"].get("action_repeat")
	return (
		int(repeat)
		if SafeJsonValidator.matches_schema(repeat, TYPE_FLOAT) and _is_count(repeat)
		else fallback
	)


## Returns the physics ticks per second of the file's audit, or 0 if it records none.
static func get_audited_tick_rate(data: Dictionary) -> int:
	var has_rate := SafeJsonValidator.matches_schema(data.get("audit"), {"tick_rate": TYPE_FLOAT})
	return int(data["audit"]["tick_rate"]) if has_rate else 0


## Returns the number of values of the action mask that ends the observation, or 0 if there is none.
static func get_mask_size(data: Dictionary) -> int:
	var observation: Dictionary = data["interface"]["observations"][-1]
	return int(_count_values(observation)) if _has_flag(observation, "is_mask") else 0


static func needs_action_filter(data: Dictionary) -> bool:
	return data["interface"]["actions"].any(_has_flag.bind("is_filtered"))


## Whether each policy in [param content] records an audit that showed every budget to hold.
static func is_within_budgets(content: Variant) -> bool:
	return SafePolicyBundle.list_policies(content).all(_is_policy_within_budgets)


static func _is_policy_within_budgets(data: Variant) -> bool:
	if not SafeJsonValidator.matches_schema(data, {"audit": {"costs": {}}}):
		return false
	var costs: Array = data["audit"]["costs"].values()
	var is_within := func(cost: Variant) -> bool:
		return cost is Dictionary and str(cost.get("verdict")) == "within"
	return not costs.is_empty() and costs.all(is_within)


static func _find_size_error(data: Dictionary) -> String:
	var width := 0.0
	for observation: Dictionary in data["interface"]["observations"]:
		width += _count_values(observation)
	var is_consistent: bool = (
		width > 0 and _is_valid_scaling(data["normalisation"], width) and data["layers"]
	)
	if data.get("sharpening"):
		is_consistent = is_consistent and _is_valid_scaling(data["sharpening"], width)
		width *= 3
	var weight_count := 0.0
	for layer: Dictionary in data["layers"]:
		is_consistent = (
			is_consistent and layer["bias"] and layer["weight"].size() == layer["bias"].size()
		)
		is_consistent = (
			is_consistent
			and layer["weight"].all(func(row: Array) -> bool: return row.size() == width)
		)
		weight_count += width * layer["bias"].size()
		width = layer["bias"].size()
	var output_count := 0.0
	var choice_count := 0.0
	for action: Dictionary in data["interface"]["actions"]:
		is_consistent = is_consistent and _is_count(action["size"])
		output_count += action["size"]
		choice_count += action["size"] if action["action_type"] == "discrete" else 0.0
	if (
		not is_consistent
		or width != output_count
		or data["std"].size() != (0.0 if choice_count == output_count else output_count)
		or get_mask_size(data) not in [0, int(choice_count)]
		or get_mask_size(data) > data["normalisation"]["mean"].size()
	):
		return "is damaged: its interface, layer and std sizes are inconsistent"
	return "has more than %d weights" % MAX_WEIGHTS if weight_count > MAX_WEIGHTS else ""


static func _count_values(observation: Dictionary) -> float:
	return observation["size"].reduce(func(a: float, b: float) -> float: return a * b, 1.0)


static func _has_flag(entry: Dictionary, key: String) -> bool:
	return is_same(entry.get(key), true)


static func _is_valid_scaling(scaling: Dictionary, width: float) -> bool:
	var sizes_match: bool = scaling["mean"].size() == width and scaling["gain"].size() == width
	return sizes_match and scaling["clip"] > 0


static func _is_count(number: float) -> bool:
	return number >= 1.0 and number <= MAX_WEIGHTS and number == floorf(number)


static func _list_entries(space: Dictionary) -> Array:
	return space.keys().map(
		func(key: String) -> Dictionary: return space[key].merged({"name": key})
	)


static func _describe_interface(observations: Array, actions: Array, action_repeat: int) -> String:
	var observation_texts := PackedStringArray()
	for entry: Dictionary in observations:
		var extents := Array(entry["size"]).map(func(size: int) -> String: return str(size))
		var origin := " from get_action_mask()" if _has_flag(entry, "is_mask") else ""
		observation_texts.append("%s %s%s" % [entry["name"], "×".join(extents), origin])
	var action_texts := PackedStringArray()
	for entry: Dictionary in actions:
		action_texts.append("%s %d %s" % [entry["name"], entry["size"], entry["action_type"]])
	var parts := [", ".join(observation_texts), ", ".join(action_texts), action_repeat]
	return "observations (%s), actions (%s), action repeat %d" % parts
