class_name SafePolicy
extends RefCounted
## A trained policy, from the file that [code]godot-safe-rl export[/code] writes.
##
## Most games only set Policy File on a [SafeSync] or a controller. Use this class to run inference
## at times of the game's choosing:
## [codeblock]
## var policy := SafePolicy.of(preload("res://policy.json"))
## var action := policy.decide({"obs": [x, y]})
## [/codeblock]

const SafeAgentInterface := preload("inference/agent_interface.gd")
const SafeNetwork := preload("inference/network.gd")
const SafeNumericArray := preload("inference/numeric_array.gd")
const SafePolicyBundle := preload("inference/policy_bundle.gd")
const SafePolicyFormat := preload("inference/policy_format.gd")
const SafeTimeScale := preload("physics/time_scale.gd")

## In a mixed action space, a discrete action's scores are clipped to this bound, as in training.
const SCORE_BOUND := 10.0

## The validation error, or an empty string if the file is valid.
var error := ""
## The file's content, with its [code]budgets[/code] and its [code]audit[/code].
var data := {}
## Samples actions. It is separate from the global generator, so it does not alter the game's.
var rng := RandomNumberGenerator.new()

var _network: SafeNetwork
var _observation_names: Array[String] = []
var _action_names: Array[String] = []
var _action_sizes := PackedInt32Array()
var _is_discrete: Array[bool] = []
var _std := PackedFloat32Array()
var _is_sampled := false
var _mask_size := 0


## Returns the policy in [param file] for a budget preset and a policy name. Check [member error].
## The first call parses and caches every preset, so that a later switch does not stall the game.
static func of(file: JSON, preset := "default", policy_name := "shared_policy") -> SafePolicy:
	if not file.has_meta(&"safe_policies"):
		file.set_meta(&"safe_policies", {})
	var cache: Dictionary = file.get_meta(&"safe_policies")
	if policy_name not in cache:
		var presets := SafePolicyBundle.get_presets(file.data, policy_name)
		cache[policy_name] = {}
		for preset_name: String in presets:
			cache[policy_name][preset_name] = SafePolicy.new(presets[preset_name])
	if preset in cache[policy_name]:
		return cache[policy_name][preset]
	var missing := SafePolicy.new()
	missing.error = SafePolicyBundle.describe_missing(file.data, policy_name, preset)
	return missing


## [param content] is a policy file's parsed JSON. Check [member error] afterwards.
func _init(content: Variant = null) -> void:
	error = SafePolicyFormat.find_error(content)
	if error:
		return
	data = content
	_network = SafeNetwork.new(data)
	for observation: Dictionary in data["interface"]["observations"]:
		_observation_names.append(observation["name"])
	for action: Dictionary in data["interface"]["actions"]:
		_action_names.append(action["name"])
		_action_sizes.append(action["size"])
		_is_discrete.append(action["action_type"] == "discrete")
	_std = data["std"]
	_mask_size = SafePolicyFormat.get_mask_size(data)
	_is_sampled = data["action_mode"] == "sampled"
	if SafeArgs.has("env_seed"):
		rng.seed = SafeArgs.integer("env_seed", 0) + 1


## Returns why this policy is incompatible with [param controller], or an empty string.
func misfit(controller: Node, action_repeat: int) -> String:
	if error:
		return "The policy file %s." % error
	if (
		SafePolicyFormat.needs_action_filter(data)
		and not SafeAgentInterface.has_action_filter(controller)
	):
		return "The policy was trained with filter_action(), but the controller has none."
	var audited_rate := SafePolicyFormat.get_audited_tick_rate(data)
	if audited_rate > 0 and audited_rate != SafeTimeScale.get_tick_rate():
		return (
			"The policy was audited at %d physics ticks per second, but the game runs at %d. %s"
			% [audited_rate, SafeTimeScale.get_tick_rate(), "Restore that rate, or export again."]
		)
	var expected := SafePolicyFormat.describe_file(data, action_repeat)
	var actual := SafePolicyFormat.describe_agent(controller, action_repeat)
	if expected == actual:
		return ""
	var message := (
		"The policy is for %s, but %s has %s." % [expected, controller.get_path(), actual]
	)
	for index in _action_names.size():
		if _is_discrete[index] and _action_sizes[index] == 1:
			message += (
				' The discrete action "%s" of size 1 is a button with 2 choices, and this policy'
				% _action_names[index]
			)
			message += " has an output only for 0. Train a new policy."
	return message


## Maps the result of [code]get_obs()[/code] to the argument of [code]set_action()[/code]. Returns
## an empty dictionary if an observation is missing, has the wrong length, or is not finite.
## It calls no filter. The caller stacks the observations, and adds any [code]action_mask[/code].
func decide(observation: Dictionary) -> Dictionary:
	var values := PackedFloat32Array()
	for key in _observation_names:
		var part: Variant = observation.get(key)
		values.append_array(
			part if part is PackedFloat32Array else SafeNumericArray.convert_values(part)
		)
	return act(values)


## Like [method decide], for observations that are concatenated in their declared order.
func act(values: PackedFloat32Array) -> Dictionary:
	var scores := outputs(values)
	var action := {}
	if scores.is_empty():
		return action
	if _is_sampled:
		_add_noise(scores)
	var offset := 0
	var mask_offset := values.size() - _mask_size
	for index in _action_sizes.size():
		var end := offset + _action_sizes[index]
		if _is_discrete[index]:
			var mask := values.slice(mask_offset, mask_offset + _action_sizes[index])
			mask_offset += _action_sizes[index]
			var choice := _select_choice(scores.slice(offset, end), mask)
			if choice < 0:
				return {}
			action[_action_names[index]] = choice
		else:
			var floats := []
			for entry in range(offset, end):
				floats.append(clampf(scores[entry], -1.0, 1.0))
			action[_action_names[index]] = floats
		offset = end
	return action


## The network's means or logits, before any noise or clipping.
func outputs(values: PackedFloat32Array) -> PackedFloat32Array:
	return _network.compute_outputs(values) if _network else PackedFloat32Array()


func _add_noise(scores: PackedFloat32Array) -> void:
	for index in scores.size():
		if _std:
			scores[index] += rng.randfn(0.0, _std[index])
		else:
			# The largest logit after Gumbel noise is a sample from their softmax.
			scores[index] -= log(-log((rng.randi() + 0.5) / 4294967296.0))


# An empty mask allows every choice. Returns -1 if none is allowed.
func _select_choice(scores: PackedFloat32Array, mask: PackedFloat32Array) -> int:
	var bound := SCORE_BOUND if _std else INF
	var best_index := -1
	var best_score := -INF
	for index in scores.size():
		var score := clampf(scores[index], -bound, bound)
		if score > best_score and (mask.is_empty() or mask[index] > 0.5):
			best_index = index
			best_score = score
	return best_index
