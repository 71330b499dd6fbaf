extends RefCounted
## Reads a godot-rl plugin controller's costs from [code]get_info()[/code], or else from its
## [code]step_cost[/code] variable.
##
## A controller either accumulates a cost and zeroes it when it is read, or reports the current
## tick's cost on every read. Reading once per tick counts both correctly.

const HINT := (
	"Add one method to each controller, which is called on every tick: "
	+ 'func get_info() -> Dictionary: return {"cost": 1.0 if is_in_danger else 0.0}'
)

## The entries of [code]get_info()[/code] other than costs. The owner clears it.
var info := {}

var _controller: Node
var _report_error: Callable
var _cost_names: Array = []
var _last_episode_cost: Variant
var _last_n_steps := 0


func _init(controller: Node, report_error: Callable) -> void:
	_controller = controller
	_report_error = report_error


## Returns each cost by name.
func read_costs() -> Dictionary:
	var entries: Dictionary = _controller.get_info() if _controller.has_method("get_info") else {}
	var costs: Variant = {}
	_last_episode_cost = _controller.get(&"episode_cost")
	_last_n_steps = _controller.n_steps
	if entries.has("costs"):
		costs = entries["costs"]
	elif entries.has("cost"):
		costs = {"cost": entries["cost"]}
	elif "step_cost" in _controller:
		costs = {"cost": _controller.step_cost}
	info.merge(entries, true)
	info.erase("cost")
	info.erase("costs")
	return costs.duplicate() if _validate_costs(costs) else {}


## Returns two dictionaries of costs: what had accumulated since the last read, and what every read
## reports. The second must be counted at most once per tick.
func read_split_costs() -> Array[Dictionary]:
	var accumulated := read_costs()
	var repeated := read_costs()
	for cost_name: String in accumulated:
		accumulated[cost_name] = maxf(
			0.0, float(accumulated[cost_name]) - float(repeated.get(cost_name, 0))
		)
	return [accumulated, repeated]


## Whether the controller's own [code]episode_cost[/code], if any, has grown since the last read.
func has_total_grown() -> bool:
	return _last_episode_cost is float and _controller.episode_cost > _last_episode_cost


## Whether the controller has played a tick since the last read.
func has_unread_tick() -> bool:
	return has_total_grown() if _last_episode_cost is float else _controller.n_steps > _last_n_steps


func _validate_costs(costs: Variant) -> bool:
	if costs is not Dictionary or not costs.has_all(_cost_names):
		var template := "must return the costs %s from every get_info(), with 0 for no cost."
		_report_error.call(template % [_cost_names])
		return false
	if costs.size() > _cost_names.size():
		_cost_names = costs.keys()
	for cost_name: String in costs:
		var cost: Variant = costs[cost_name]
		if not (cost is float or cost is int or cost is bool):
			_report_error.call(
				'returned %s as the cost "%s". Expected a number.' % [cost, cost_name]
			)
			return false
	return true
