@icon("icons/controller_3d.svg")
class_name SafeAIController3D
extends Node3D
## An agent: what it observes, how it acts, and the reward and costs that it earns.
##
## Extend it under the agent's body, and override [method get_obs], [method get_action_space],
## [method set_action] and [method reset]. No override needs [code]super[/code].

const SafeAgent := preload("core/agent.gd")
const SafeSpaces := preload("wire/spaces.gd")

## The episode is cut off (truncated) after this many physics ticks.
@export_range(1, 10000, 1, "or_greater") var reset_after := 1000
## Agents with different names are trained apart: the trainer picks one with --policy-name.
@export var policy_name := "shared_policy"
## A file from [code]godot-safe-rl export[/code]. It steers this agent while no trainer does, with
## or without a [SafeSync].
@export var policy_file: JSON

## Add to it as the agent earns. It is sent and zeroed at each step. Keep costs out of it.
var reward := 0.0
## Set it to end (terminate) the episode on this tick.
var done := false
## [code]"model"[/code] while a trainer or a policy file acts, and [code]"human"[/code] otherwise.
## Set it to [code]"human"[/code] to take over from the file, and back to hand it the controls.
var heuristic := "human"
## The episode's books, which [SafeSync] keeps.
var safe_agent := SafeAgent.new(self)
## The sum of all costs in this step so far. Read only.
var step_cost: float:
	get:
		return SafeAgent.total(safe_agent.step_costs)
	set(_value):
		safe_agent.complain("sets step_cost, which is read only. Call add_cost(name, amount).")
## The sum of all costs in this episode so far. Read only.
var episode_cost: float:
	get:
		return SafeAgent.total(safe_agent.episode_costs)
	set(_value):
		safe_agent.complain("sets episode_cost, which is read only. Call add_cost(name, amount).")


## Charges [param amount] to the named cost. Adding 0 declares a cost that has not fired yet.
func add_cost(cost_name: StringName, amount: float) -> void:
	safe_agent.add_cost(cost_name, amount)


## Each cost that this episode has had so far, by name.
func get_episode_costs() -> Dictionary:
	return safe_agent.episode_costs.duplicate()


## The reward of this episode's finished steps.
func get_episode_reward() -> float:
	return safe_agent.episode_reward


## Override it to return arrays of numbers by name: [code]{"obs": [x, y]}[/code].
func get_obs() -> Dictionary:
	safe_agent.complain("must override get_obs().")
	return {}


## Override it to return the actions by name, each "continuous" (floats in -1 to 1) or "discrete":
## [code]{"move": {"size": 2, "action_type": "continuous"}}[/code].
func get_action_space() -> Dictionary:
	safe_agent.complain("must override get_action_space().")
	return {}


## Override it to take an action: by name, an array of floats or the index of a choice.
func set_action(_action: Dictionary) -> void:
	safe_agent.complain("must override set_action().")


## Override it to put the world in its starting state. It is called before each episode.
func reset() -> void:
	pass


## Override it to add entries to the step's [code]info[/code] in Python.
func get_info() -> Dictionary:
	return {}


## Override it to work out the step's reward when the step ends.
func get_reward() -> float:
	return reward


## Override it to give observations a shape, as images need.
func get_obs_space() -> Dictionary:
	return SafeSpaces.measure(get_obs())
