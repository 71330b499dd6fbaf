extends RefCounted
## The observation and action spaces that all trained agents share, in declared order.

const SafeAgent := preload("agent.gd")
const SafeAgentInterface := preload("../inference/agent_interface.gd")
const SafeErrorLog := preload("error_log.gd")

var observation_space: Dictionary
var obs_names: Array[String] = []
var obs_sizes := PackedInt32Array()
var obs_is_image: Array[bool] = []
## Whether the observations are stacked, or end with an action mask.
var is_obs_extended: bool

var action_space: Dictionary
var action_names: Array[String] = []
## The float count of each continuous action, and 0 for a discrete one, which is sent as an index.
var action_sizes := PackedInt32Array()
## The number of floats that encode one agent's actions.
var action_width := 0


## Returns the default observation space: a flat box for each entry of [param observation].
static func infer_space(observation: Dictionary) -> Dictionary:
	var space := {}
	for key: String in observation:
		var values: Variant = observation[key]
		space[key] = {"size": [len(values) if typeof(values) >= TYPE_ARRAY else 1], "space": "box"}
	return space


func _init(agents: Array[SafeAgent]) -> void:
	observation_space = SafeAgentInterface.build_observation_space(agents[0].controller)
	action_space = SafeAgentInterface.build_action_space(agents[0].controller)
	is_obs_extended = SafeAgentInterface.extends_observation(agents[0].controller)
	_validate_equal_spaces(agents)
	for key: String in observation_space:
		var size := 1
		for extent: int in observation_space[key]["size"]:
			size *= extent
		obs_names.append(key)
		obs_sizes.append(size)
		obs_is_image.append(SafeAgentInterface.is_image(key, observation_space[key]))
	if SafeAgentInterface.has_action_mask(agents[0].controller) and obs_sizes[-1] == 0:
		agents[0].report_error("has get_action_mask(), but no discrete action.")
	for key: String in action_space:
		var is_discrete: bool = action_space[key].get("action_type") == "discrete"
		action_names.append(key)
		action_sizes.append(0 if is_discrete else action_space[key].get("size", 0))
		action_width += maxi(1, action_sizes[-1])


## Decodes each agent's row of [param values] into an action, and applies it.
func dispatch_actions(agents: Array[SafeAgent], values: PackedFloat32Array) -> void:
	var numbers := Array(values)
	var action_count := action_sizes.size()
	var offset := 0
	for agent in agents:
		var action := {}
		for index in action_count:
			var size := action_sizes[index]
			if size == 0:
				action[action_names[index]] = int(values[offset])
				offset += 1
			else:
				action[action_names[index]] = numbers.slice(offset, offset + size)
				offset += size
		agent.apply_action(action)


static func _validate_equal_spaces(agents: Array[SafeAgent]) -> void:
	var groups: Dictionary[String, Array] = {}
	for agent in agents:
		var spaces := str(
			[
				SafeAgentInterface.build_observation_space(agent.controller),
				SafeAgentInterface.build_action_space(agent.controller)
			]
		)
		groups.get_or_add(spaces, []).append(agent.controller.get_path())
	if groups.size() > 1:
		var lines := PackedStringArray(
			["The agents' spaces differ. Give each kind its own policy_name, and select one."]
		)
		for spaces in groups:
			lines.append("%d like %s: %s" % [groups[spaces].size(), groups[spaces][0], spaces])
		SafeErrorLog.report_error("\n  ".join(lines))
