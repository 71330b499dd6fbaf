extends RefCounted
## The running mean of each cost in each unit, over the steps and episodes that it is given.

const SafeAgent := preload("../agents/agent.gd")

var episode_count := 0

var _step_count := 0
## By unit, then by cost name.
var _sums := {"per_episode": {}, "share_of_steps": {}, "share_of_episodes": {}}


## Returns [param costs] with their sum under the name "cost", unless a cost has that name.
static func add_total(costs: Dictionary[StringName, float]) -> Dictionary:
	return costs.merged({&"cost": SafeAgent.sum_costs(costs)})


func add_step(costs: Dictionary[StringName, float]) -> void:
	_step_count += 1
	_accumulate("share_of_steps", costs)


func add_episode(costs: Dictionary[StringName, float]) -> void:
	episode_count += 1
	_accumulate("per_episode", costs)
	_accumulate("share_of_episodes", costs)


## Returns null until an episode has ended.
func get_mean(cost_name: StringName, unit: String) -> Variant:
	if episode_count == 0:
		return null
	var count := _step_count if unit == "share_of_steps" else episode_count
	return _sums[unit].get(cost_name, 0.0) / maxi(count, 1)


func _accumulate(unit: String, costs: Dictionary[StringName, float]) -> void:
	var amounts := add_total(costs)
	for cost_name: StringName in amounts:
		var amount: float = amounts[cost_name]
		var term := amount if unit == "per_episode" else signf(amount)
		_sums[unit][cost_name] = _sums[unit].get(cost_name, 0.0) + term
