@tool
extends HFlowContainer
## Plots a training run's progress events: the reward, each cost against its budget, and each λ.

const SafeBudgetFormat := preload("../../costs/budget_format.gd")
const SafePlot := preload("plot.gd")

var _plots: Dictionary[String, SafePlot] = {}


func clear_plots() -> void:
	for plot: SafePlot in _plots.values():
		plot.free()
	_plots.clear()


func add_progress(event: Dictionary) -> void:
	var steps: float = event["steps"]
	var prefix: String = "" if event["policy_name"] == null else event["policy_name"] + ": "
	var reward_plot := _get_or_create_plot(prefix + "reward")
	reward_plot.tooltip_text = "The reward of an average training episode."
	reward_plot.add_point(steps, event["reward"])
	for cost_name: String in event["costs"]:
		var cost: Dictionary = event["costs"][cost_name]
		var plot := _get_or_create_plot(prefix + cost_name + " cost")
		plot.tooltip_text = "Training's mean. The dashed line is the budget. The audit decides."
		plot.unit = cost["unit"]
		plot.budget = cost["budget"]
		plot.suffix = ", budget " + SafeBudgetFormat.format_budget(cost)
		plot.add_point(steps, cost["mean"])
		plot = _get_or_create_plot(prefix + cost_name + " penalty λ")
		plot.tooltip_text = "The weight of this cost. It rises while the budget is not met."
		plot.add_point(steps, cost["lambda"])
	for plot: SafePlot in _plots.values():
		plot.total_steps = maxf(steps, event["total"])


func _get_or_create_plot(title: String) -> SafePlot:
	if not _plots.has(title):
		_plots[title] = SafePlot.new()
		_plots[title].title = title
		_plots[title].size_flags_horizontal = SIZE_EXPAND_FILL
		_plots[title].size_flags_vertical = SIZE_EXPAND_FILL
		add_child(_plots[title])
	return _plots[title]
