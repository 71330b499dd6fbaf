extends RefCounted
## Answers a trainer's requests about the agents of one policy group.

const SafeAgent := preload("../agents/agent.gd")
const SafeCostLimits := preload("../agents/cost_limits.gd")
const SafeCostLocations := preload("../costs/cost_locations.gd")
const SafeErrorLog := preload("../agents/error_log.gd")
const SafePolicyGroup := preload("../agents/policy_group.gd")


## Implements a VecEnv's get_attr, set_attr and env_method. Returns null if the member is missing.
## The result for a vacant row is null.
static func access_member(group: SafePolicyGroup, message: Dictionary) -> Variant:
	var member: String = message["member"]
	var returns := []
	for index: int in message["indices"]:
		if group.agents[index] == null:
			returns.append(null)
			continue
		var controller := group.agents[index].controller
		if not (controller.has_method(member) if message.has("args") else member in controller):
			return null
		if message.has("value"):
			controller.set(member, message["value"])
		elif message.has("args"):
			returns.append(controller.callv(member, message["args"]))
		else:
			returns.append(controller.get(member))
	return returns


static func call_method(group: SafePolicyGroup, method: String) -> Variant:
	var indices := range(group.agents.size())
	var returns: Variant = access_member(group, {"member": method, "indices": indices, "args": []})
	if returns == null:
		SafeErrorLog.report_error("An agent has no method %s()." % method.left(200))
	return returns


## A null entry means that no limit is known: a later agent may have other cost nodes, and a
## requested decision may last any number of ticks.
static func describe_cost_limits(group: SafePolicyGroup) -> Array:
	var is_unbounded := func(agent: SafeAgent) -> bool:
		return agent == null or agent.decides_on_request
	if group.has_changed or group.agents.any(is_unbounded):
		return [null]
	return SafeCostLimits.describe_agents(group.agents)


## The first call starts sampling cost locations, and the second stops it and returns the sample.
static func toggle_cost_locations(group: SafePolicyGroup) -> Dictionary:
	var previous := group.cost_locations
	group.cost_locations = null if previous else SafeCostLocations.new()
	for agent in group.list_agents():
		agent.cost_locations = group.cost_locations
	return previous.points if previous else {}


## Returns null, and reports an error, if the policy in [param message] does not fit the agents.
static func load_policy(
	group: SafePolicyGroup, message: Dictionary, action_repeat: int
) -> SafePolicy:
	var policy := SafePolicy.new(message["policy"])
	policy.rng.seed = int(message["seed"])
	for agent: SafeAgent in group.list_agents().slice(0, 1):
		var error := policy.misfit(agent.controller, action_repeat)
		if error:
			SafeErrorLog.report_error(error)
			return null
	return policy
