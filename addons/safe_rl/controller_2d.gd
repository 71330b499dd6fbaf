@icon("icons/controller_2d.svg")
class_name SafeAIController2D
extends Node2D
## An agent: what it observes, how it acts, and the reward and costs that it earns.
##
## Extend it under the agent's body, and override [method get_obs], [method get_action_space],
## [method set_action] and [method reset]. No override needs [code]super[/code].
## [br][br]Two more methods are called if the script defines them:
## [codeblock]
## # By action name, a bool for each choice: true where it is allowed.
## func get_action_mask() -> Dictionary:
##     return {"move": [true, is_on_floor, has_ammo]}
##
## # Returns the action to apply. A change is charged to the cost "intervention".
## func filter_action(action: Dictionary) -> Dictionary:
##     return {"move": 0} if is_at_ledge else action
## [/codeblock]

const SafeAgent := preload("agents/agent.gd")
const SafeSpaces := preload("agents/spaces.gd")

## The episode is truncated after this many physics ticks. 0 means no limit.
@export_range(0, 10000, 1, "or_greater") var reset_after := 1000:
	set(value):
		reset_after = value
		safe_agent.request_tick()
## Agents with different names are trained separately. --policy-name selects one name.
@export var policy_name := "shared_policy"
## A file from [code]godot-safe-rl export[/code]. It controls this agent while no trainer does, with
## or without a [SafeSync].
@export var policy_file: JSON
## The budget preset of the policy file to play. It can change at any time.
@export var budget_preset := "default"
## The policy sees this many of the latest observations, oldest first, which gives it a memory. An
## episode's first observation fills the stack.
@export_range(1, 32, 1, "or_greater") var observation_stack := 1
## If true, the agent acts only after [method request_decision], and not every action repeat.
@export var decides_on_request := false

## The reward accumulated in this step. It is sent and zeroed at each step. Exclude costs from it.
var reward := 0.0
## Set it to terminate the episode on this tick.
var done := false:
	set(value):
		if done and not value:
			clear_observation_stack()
		done = value
		if value:
			safe_agent.request_tick()
## [code]"model"[/code] while a trainer or a policy file acts, and [code]"human"[/code] otherwise.
## Set it to [code]"human"[/code] to suspend the policy file, and to [code]"model"[/code] to resume.
var heuristic := "human"
## The episode state, which [SafeSync] updates.
var safe_agent := SafeAgent.new(self)
## The sum of all costs in this step so far. Read only.
var step_cost: float:
	get:
		return SafeAgent.sum_costs(safe_agent.step_costs)
	set(_value):
		safe_agent.report_error("sets step_cost, which is read only. Call add_cost(name, amount).")
## The sum of all costs in this episode so far. Read only.
var episode_cost: float:
	get:
		return SafeAgent.sum_costs(safe_agent.episode_costs)
	set(_value):
		safe_agent.report_error(
			"sets episode_cost, which is read only. Call add_cost(name, amount)."
		)


## Charges [param amount] to the named cost. Adding 0 declares a cost before its first charge.
func add_cost(cost_name: StringName, amount: float) -> void:
	safe_agent.add_cost(cost_name, amount)


## The total of each cost charged in this episode so far, by name.
func get_episode_costs() -> Dictionary:
	return safe_agent.episode_costs.duplicate()


## The reward of this episode's finished steps.
func get_episode_reward() -> float:
	return safe_agent.episode_reward


## Asks for one action, which [method set_action] receives before the next physics tick. It needs
## [member decides_on_request]. Call it in [method reset] too, if the agent moves first.
func request_decision() -> void:
	safe_agent.request_decision()


## Sets [member heuristic], as in godot-rl. It records no cost: use [method add_cost] for that.
func set_heuristic(value: String, amount: Variant = null) -> void:
	if amount == null:
		heuristic = value
	else:
		var template := 'calls set_heuristic("%s", amount), which records no cost. %s'
		safe_agent.report_error(template % [value, "Call add_cost(name, amount)."])


## Makes the policy forget the observations so far. That happens between episodes, and when
## [member done] is cleared. In a game without a [SafeSync], call it when the agent respawns.
func clear_observation_stack() -> void:
	safe_agent.observer.clear_stack()


## Override it to return arrays of numbers by name: [code]{"obs": [x, y]}[/code].
func get_obs() -> Dictionary:
	safe_agent.report_error("must override get_obs().")
	return {}


## Override it to return the actions by name, each "continuous" (floats in -1 to 1) or "discrete":
## [code]{"move": {"size": 2, "action_type": "continuous"}}[/code].
func get_action_space() -> Dictionary:
	safe_agent.report_error("must override get_action_space().")
	return {}


## Override it to apply an action: by name, an array of floats or the index of a choice.
func set_action(_action: Dictionary) -> void:
	safe_agent.report_error("must override set_action().")


## Override it to restore the initial state. It is called before each episode.
func reset() -> void:
	pass


## Override it to add entries to the step's [code]info[/code] in Python.
func get_info() -> Dictionary:
	return {}


## Override it to compute the step's reward when the step ends.
func get_reward() -> float:
	return reward


## Override it to declare the observations' shapes, which images require.
func get_obs_space() -> Dictionary:
	return SafeSpaces.infer_space(get_obs())
