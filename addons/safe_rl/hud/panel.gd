extends PanelContainer
## The content of a [SafeHud].

const SafeAgent := preload("../agents/agent.gd")
const SafeBudgetFormat := preload("../costs/budget_format.gd")
const SafeCostMeans := preload("cost_means.gd")
const SafeMissingSyncWatchdog := preload("../agents/missing_sync_watchdog.gd")

const COST_ROW := preload("cost_row.tscn")
const FAST_FORWARD_SPEED := 8.0

var _sync: SafeSync
var _rows: Dictionary[String, Control] = {}
var _means: SafeCostMeans
## The agent of [member _means], then what controls it.
var _means_source := []

@onready var _hud: SafeHud = get_parent()


func _ready() -> void:
	%Title.text = _hud.title
	%Title.visible = not _hud.title.is_empty()
	%Help.text = _hud.help
	%Help.visible = not _hud.help.is_empty()
	%RealTime.pressed.connect(func() -> void: _sync.speed = 1.0)
	%FastForward.pressed.connect(func() -> void: _sync.speed = FAST_FORWARD_SPEED)


func _process(_delta: float) -> void:
	_sync = get_tree().get_first_node_in_group(SafeMissingSyncWatchdog.SYNC_GROUP)
	var agent: SafeAgent = _sync.get_agent(_hud.controller) if _sync else null
	visible = agent != null
	if visible:
		_follow_agent(agent)
		_show_progress(_sync.trainer_status, agent)
		_show_costs(_sync.trainer_status, agent)


func _show_progress(status: Dictionary, agent: SafeAgent) -> void:
	if not _sync.has_trainer():
		var is_policy_active: bool = agent.controller.heuristic == "model"
		%Mode.text = (
			"No trainer. The policy file is playing." if is_policy_active else _hud.idle_text
		)
	elif status.has("steps"):
		%Mode.text = "Policy after %.2f million steps" % (status["steps"] / 1e6)
	else:
		%Mode.text = "Trainer connected"
	%Reward.text = "This episode: reward " + SafeBudgetFormat.format_value(agent.episode_reward)
	%MeanReward.visible = status.get("reward") != null
	%MeanReward.text = "training mean " + SafeBudgetFormat.format_value(status.get("reward"))
	%RealTime.set_pressed_no_signal(_sync.speed <= 1.0)
	%FastForward.set_pressed_no_signal(_sync.speed > 1.0)


func _show_costs(status: Dictionary, agent: SafeAgent) -> void:
	var costs := _get_budgets(agent.controller)
	# The trainer's budgets take precedence, because --budget overrides the game's.
	costs.merge(status.get("costs", {}), true)
	var episode_costs := SafeCostMeans.add_total(agent.episode_costs)
	for cost_name: String in _rows:
		_rows[cost_name].visible = costs.has(cost_name)
	for cost_name: String in costs:
		var cost: Dictionary = costs[cost_name]
		if not _rows.has(cost_name):
			_rows[cost_name] = COST_ROW.instantiate()
			%Costs.add_child(_rows[cost_name])
		var mean: Variant = cost.get("mean", _means.get_mean(cost_name, cost["unit"]))
		_rows[cost_name].show_cost(cost_name, episode_costs.get(cost_name, 0.0), mean, cost)


## Returns the valid budgets of [param controller]'s policy and preset, parsed, by cost name.
func _get_budgets(controller: Node) -> Dictionary:
	var limits := _sync.budgets.duplicate()
	var preset: Variant = _sync.budget_presets.get(controller.get(&"budget_preset"))
	if preset is Dictionary:
		limits.merge(preset, true)
	var own_prefix := "%s/" % controller.get(&"policy_name")
	var budgets := {}
	for key: Variant in limits:
		var cost_name := str(key).trim_prefix(own_prefix)
		var budget := SafeBudgetFormat.parse_budget(limits[key])
		if budget.is_empty():
			continue
		if cost_name != str(key):
			budgets[cost_name] = budget
		elif not ("/" in cost_name and _has_policy_prefix(cost_name)):
			budgets.get_or_add(cost_name, budget)
	return budgets


## Whether [param key] has the form POLICY/COST, for the policy name of any controller.
func _has_policy_prefix(key: String) -> bool:
	return get_tree().get_nodes_in_group(SafeAgent.GROUP).any(
		func(node: Node) -> bool: return key.begins_with("%s/" % node.policy_name)
	)


## Starts new means when another agent is followed, or when something else controls it.
func _follow_agent(agent: SafeAgent) -> void:
	var controller := agent.controller
	var source := [
		agent, controller.heuristic, controller.get(&"budget_preset"), _sync.has_trainer()
	]
	if source == _means_source:
		return
	_means_source = source
	_means = SafeCostMeans.new()
	agent.emits_steps = true
	agent.step_collected.connect(_means.add_step)
	if not _sync.episode_ended.is_connected(_on_episode_ended):
		_sync.episode_ended.connect(_on_episode_ended)


func _on_episode_ended(controller: Node) -> void:
	var agent: SafeAgent = _means_source[0]
	if controller == agent.controller:
		_means.add_episode(agent.episode_costs)
