extends RefCounted
## Divides the agents into the policy groups and the rest, as they enter and exit the tree.

const SafeAgent := preload("agent.gd")
const SafeAgentRegistry := preload("agent_registry.gd")
const SafeErrorLog := preload("error_log.gd")
const SafePolicyGroup := preload("policy_group.gd")

## Ten minutes at 60 ticks a second.
const MAX_IDLE_TICKS := 36_000
const IDLE_ERROR := (
	"No trained agent has been due for a decision in %d ticks. A game that frees its agents must "
	+ "spawn new ones. An agent with decides_on_request must call request_decision(), also after "
	+ "its reset()."
)
const UNKNOWN_POLICY_ERROR := (
	'has the policy_name "%s", which no agent had when the trainer connected, so it would not be '
	+ "trained. Add that name to the SafeSync's spawned_policies."
)

## Empty while no trainer controls any agent.
var groups: Array[SafePolicyGroup] = []
var untrained_agents: Array[SafeAgent] = []

var _registry: SafeAgentRegistry
var _groups_by_name: Dictionary[String, SafePolicyGroup] = {}
var _trains_every_policy := false
var _idle_tick_count := 0


func _init(registry: SafeAgentRegistry) -> void:
	_registry = registry
	untrained_agents = registry.all_agents.duplicate()


## Gives the trainer the agents of [param policy_names], and the others back to their policy files.
## With [param is_every_policy], it is an error if an agent of another policy is spawned.
func select_policies(policy_names: Array, is_every_policy := false) -> void:
	_trains_every_policy = is_every_policy
	_groups_by_name.clear()
	var agents_by_policy := _registry.group_by_policy()
	for agent in _registry.all_agents:
		var is_trained := agent.policy_name in policy_names
		agent.row = -1
		agent.is_trained = is_trained
		agent.policy_runner.unload_policy()
		agent.controller.heuristic = "model" if is_trained else "human"
	for policy_name: String in policy_names:
		_groups_by_name[policy_name] = SafePolicyGroup.new(
			policy_name, agents_by_policy[policy_name], _registry.sync.get_max_agents()
		)
	groups.assign(_groups_by_name.values())
	_update_untrained_agents()


## Returns null if the trainer does not control [param agent].
func get_group(agent: SafeAgent) -> SafePolicyGroup:
	return _groups_by_name.get(agent.policy_name)


func update_agents(new_agents: Array[SafeAgent], removed_agents: Array[SafeAgent]) -> void:
	for agent in removed_agents:
		if agent.is_trained:
			get_group(agent).remove_agent(agent, agent.take_final_ends())
		agent.row = -1
		agent.is_trained = false
	for agent in new_agents:
		agent.is_trained = get_group(agent) != null
		if agent.is_trained:
			agent.controller.heuristic = "model"
			get_group(agent).add_agent(agent)
		elif _trains_every_policy and agent.controller.get(&"policy_file") is not JSON:
			agent.report_error(UNKNOWN_POLICY_ERROR % agent.policy_name)
	_update_untrained_agents()


## Whether the step ends on this tick, given each agent's [code]is_due[/code].
func is_step_due(is_repeat_end: bool) -> bool:
	if groups.is_empty():
		return is_repeat_end
	var is_due := func(agent: SafeAgent) -> bool: return agent.is_trained and agent.is_due
	var has_final_ends := func(group: SafePolicyGroup) -> bool: return group.has_final_ends()
	if _registry.all_agents.any(is_due) or (is_repeat_end and groups.any(has_final_ends)):
		_idle_tick_count = 0
		return true
	# The trainer receives an error in place of a step.
	return is_repeat_end and not SafeErrorLog.get_first_error().is_empty()


## Call on each tick that ends no step.
func count_idle_tick() -> void:
	_idle_tick_count += int(not groups.is_empty())
	if _idle_tick_count == MAX_IDLE_TICKS:
		SafeErrorLog.report_error(IDLE_ERROR % MAX_IDLE_TICKS)


## Ends the step of each untrained agent that is due, as a frame does for a trained one.
func discard_untrained_outcomes() -> void:
	for agent in untrained_agents:
		if agent.is_due and not agent.ended:
			agent.collect_info()
			agent.collect_reward()
			agent.step_costs.clear()


func _update_untrained_agents() -> void:
	untrained_agents = _registry.all_agents.filter(
		func(agent: SafeAgent) -> bool: return not agent.is_trained
	)
