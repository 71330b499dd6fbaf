extends RefCounted
## The part of a finished episode that has not been sent to the trainer yet.

var reward := 0.0
var costs: Dictionary[StringName, float] = {}
var info := {}
var is_truncated := false
## The last observation, as a batch of one row. It is null while no trainer requests observations.
var observation: RefCounted


func add_cost(cost_name: StringName, amount: float) -> void:
	costs[cost_name] = costs.get(cost_name, 0.0) + amount


## Adds [param source] to [member costs], and clears it.
func take_costs(source: Dictionary[StringName, float]) -> void:
	for cost_name in source:
		add_cost(cost_name, source[cost_name])
	source.clear()
