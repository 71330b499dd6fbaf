extends "scheduled_agent.gd"
## One agent's episode state: its tick count, reward and costs. The 2D and 3D controllers share it.

## Emitted at the end of each step, with its costs.
signal step_collected(costs: Dictionary[StringName, float])

const SafeActionGuard := preload("action_guard.gd")
const SafeAgentInterface := preload("../inference/agent_interface.gd")
const SafeArenaReset := preload("arena_reset.gd")
const SafeCostLocations := preload("../costs/cost_locations.gd")
const SafeCostMonitor := preload("../costs/cost_monitor.gd")
const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafeEpisodeEnd := preload("episode_end.gd")
const SafeEpisodeParameters := preload("episode_parameters.gd")
const SafeMissingSyncWatchdog := preload("missing_sync_watchdog.gd")
const SafeObserver := preload("observer.gd")
const SafePolicyRunner := preload("policy_runner.gd")
const SafeTimerTracker := preload("timer_tracker.gd")

const GROUP := &"safe_rl_controllers"

## The arena index, and the tick on which the last episode ended.
var reset_cohort := Vector2i.ZERO
var observer: SafeObserver
## Null unless the controller has an action mask or an action filter.
var action_guard: SafeActionGuard
var policy_runner: SafePolicyRunner
var cost_monitor: SafeCostMonitor
## Non-null while an audit samples the positions at which costs are charged.
var cost_locations: SafeCostLocations
## The root of the largest subtree that contains this agent and no other.
var branch: Node:
	set(value):
		branch = value
		if ended:
			_arena_reset.narrow_branch(value)
## True from the episode's last tick until the next episode's first observation.
var ended := false:
	set(value):
		ended = value
		observer.is_in_episode = not value
		is_observed = is_observed and value
## Non-null from the episode's last tick until its end has been sent.
var episode_end: SafeEpisodeEnd
## True if the game has already reset when its episode's end is detected.
var is_world_reset := false
## Whether to emit [signal step_collected], which takes time even with no connection.
var emits_steps := false
## False if [method collect_info] is known to return nothing.
var has_info := true
var episode_reward := 0.0
var step_costs: Dictionary[StringName, float] = {}
var episode_costs: Dictionary[StringName, float] = {}

var _cost_columns := SafeCostRegistry.columns
## The schedule's tick when the episode began.
var _start_tick := 0
var _arena_reset := SafeArenaReset.new()
## What the episode had earned when the controller last exited the tree.
var _exit_end: SafeEpisodeEnd


static func sum_costs(costs: Dictionary[StringName, float]) -> float:
	var sum := 0.0
	for cost_name in costs:
		sum += costs[cost_name]
	return sum


# The controller joins the group here, not in _ready, so that its overrides need no `super`.
func _init(owner: Node) -> void:
	_attach_controller(owner)
	has_info = SafeAgentInterface.is_overridden(owner, &"get_info")
	controller.add_to_group(GROUP)
	controller.tree_entered.connect(_start_timer_tracking)
	SafeMissingSyncWatchdog.start_timer(controller)


## The only caller of the controller's [code]set_action()[/code]. Actions from the trainer, from an
## audited policy and from a policy file all pass through it.
func apply_action(action: Dictionary) -> void:
	if (ended and not _accepts_action()) or (controllers_changed and not is_in_tree()):
		return
	if action_guard:
		action = action_guard.resolve_action(action)
		if action.is_empty():
			return
	if SafeTimerTracker.instance:
		SafeTimerTracker.call_as_owner(controller, controller.set_action.bind(action))
	else:
		controller.set_action(action)


func add_cost(cost_name: StringName, amount: float) -> void:
	if cost_name not in _cost_columns:
		SafeCostRegistry.declare_cost(cost_name)
	if amount == 0.0:
		return
	if not (amount > 0.0 and amount < INF):
		report_error(
			'added %s to the cost "%s". amount must be finite and >= 0.' % [amount, cost_name]
		)
		return
	if _record_cost(cost_name, amount) and cost_locations:
		cost_locations.record_location(cost_name, controller, branch)


## Charges the costs of the tick that just ran. Returns true if it was the episode's last.
func process_tick() -> bool:
	if ended:
		_arena_reset.process_tick()
		return false
	cost_monitor.process_tick()
	if controllers_changed and not is_in_tree():
		return false
	var tick_limit: int = controller.reset_after
	var end_tick := _start_tick + tick_limit if tick_limit > 0 else SafeTickSchedule.NEVER
	_schedule.due_ticks[_schedule_index] = end_tick
	return controller.done or _schedule.tick >= end_tick


## Accounts for a reset that the game made between two ticks. Returns true if it ended an episode.
func process_idle_reset() -> bool:
	return false


## Continues this agent with [param _successor], after a scene reload. Returns false if it cannot.
func replace_controller(_successor: Node) -> bool:
	return false


## Whether the episode that just ended was truncated, as opposed to terminated by the game.
func is_truncated() -> bool:
	return not controller.done


## Returns the entries that the controller adds to the step's [code]info[/code].
func collect_info() -> Dictionary:
	var info: Dictionary = controller.get_info()
	if info and (info.has("cost") or info.has("costs")):
		report_error("returns a cost from get_info(). Call add_cost(name, amount) instead.")
	return info


## Returns the reward accumulated since the last call, and zeroes it on the controller.
func collect_reward() -> float:
	var reward: float = controller.get_reward()
	controller.reward = 0.0
	episode_reward += reward
	if emits_steps:
		step_collected.emit(step_costs)
	return reward


## Closes the episode, and moves what its last step earned to [member episode_end].
func end_episode() -> void:
	episode_end = _take_episode_end()
	ended = true


## Call at the end of a step, in place of reading [member episode_end].
func collect_episode_end() -> SafeEpisodeEnd:
	return episode_end


## Call once the controller has left the tree. Returns the episode ends that are still unsent.
func take_final_ends() -> Array[SafeEpisodeEnd]:
	var end := episode_end if ended else _exit_end
	if end == null:
		return []
	end.take_costs(step_costs)
	return [end]


## Starts the transition to the next episode. With [param is_restart], the last one is discarded.
func begin_reset(shared_roots: Array[Node], is_restart: bool) -> void:
	request_tick()
	reset_cohort = Vector2i(arena_index, _schedule.tick)
	_arena_reset.begin_reset(branch, shared_roots, is_restart)


## Begins a spawned agent's episode at once. Costs that it was charged before then are part of it.
func begin_first_episode(shared_roots: Array[Node]) -> void:
	var early_costs := step_costs.duplicate()
	ended = true
	episode_end = null
	begin_reset(shared_roots, true)
	advance_reset(0, 0)
	if is_in_tree():
		finish_reset_step()
	step_costs = early_costs
	episode_costs = early_costs.duplicate()


## Calls [code]reset()[/code] if it is due, with [param remaining_ticks] left in the step.
func advance_reset(remaining_ticks: int, settle_ticks: int) -> void:
	if _arena_reset.is_reset_due(remaining_ticks):
		_arena_reset.reset_controller(controller, settle_ticks)
		_clear_totals()


## Holds [member branch] still for the next tick.
func hold_branch() -> void:
	_arena_reset.hold_branch()


## Lets [member branch] run until the next [method hold_branch].
func release_branch() -> void:
	_arena_reset.release_branch()


## Whether the next episode's first observation can be taken.
func is_ready() -> bool:
	return _arena_reset.is_settled() and not SafeArenaReset.is_being_freed(controller)


## Whether the reply to the trainer's reset need not wait for this agent.
func is_restart_complete() -> bool:
	return is_ready()


## Whether the ended episode can be charged nothing more.
func is_episode_closed() -> bool:
	return _arena_reset.has_reset


## Call at the end of each step after the episode has ended. It begins the next one if it is ready.
func finish_reset_step() -> void:
	if not is_ready():
		return
	_arena_reset.end_reset()
	ended = false
	_start_tick = _schedule.tick
	controller.reward = 0.0
	controller.done = false
	cost_monitor.begin_episode()


func _attach_controller(owner: Node) -> void:
	controller = owner
	observer = SafeObserver.new(owner, report_error)
	observer.is_in_episode = not ended
	if SafeActionGuard.is_needed(owner):
		action_guard = SafeActionGuard.new(owner, observer, report_error, add_cost)
	policy_runner = SafePolicyRunner.new(owner, apply_action, observer)
	cost_monitor = SafeCostMonitor.new(owner)
	cost_monitor.violation_measured.connect(_charge_cost)
	cost_monitor.tick_requested.connect(request_tick)
	cost_monitor.error_found.connect(SafeErrorLog.report_error)
	controller.tree_entered.connect(_on_tree_membership_changed)
	controller.tree_exiting.connect(_on_tree_membership_changed)
	controller.tree_exiting.connect(_on_tree_exiting)


func _start_timer_tracking() -> void:
	SafeTimerTracker.start_tracking(controller)


# The controller may be freed before the next tick, or may only be reparented.
func _on_tree_exiting() -> void:
	if is_trained and not ended:
		_exit_end = SafeEpisodeEnd.new()
		_exit_end.reward = controller.get_reward()
		_exit_end.info = collect_info().duplicate(true)
		var parameters := SafeEpisodeParameters.get_values(controller)
		if parameters:
			_exit_end.info[SafeEpisodeParameters.INFO_KEY] = parameters
		_exit_end.take_costs(cost_monitor.exit_costs)


func _take_episode_end() -> SafeEpisodeEnd:
	var result := SafeEpisodeEnd.new()
	result.is_truncated = is_truncated()
	result.info = collect_info().duplicate(true)
	SafeEpisodeParameters.end_episode(controller, result.info, is_world_reset)
	result.reward = collect_reward()
	result.take_costs(step_costs)
	return result


func _accepts_action() -> bool:
	return false


# Returns whether the cost counts.
func _record_cost(cost_name: StringName, amount: float) -> bool:
	if ended and not _arena_reset.accepts_cost():
		return false
	if not ended or _arena_reset.has_reset:
		_accumulate_cost(cost_name, amount)
	elif episode_end:
		episode_end.add_cost(cost_name, amount)
		episode_costs[cost_name] = episode_costs.get(cost_name, 0.0) + amount
	else:
		return false
	return true


func _accumulate_cost(cost_name: StringName, amount: float) -> void:
	step_costs[cost_name] = step_costs.get(cost_name, 0.0) + amount
	episode_costs[cost_name] = episode_costs.get(cost_name, 0.0) + amount


func _clear_totals() -> void:
	episode_reward = 0.0
	step_costs.clear()
	episode_costs.clear()


func _terminate_episode() -> void:
	controller.done = true


func _charge_cost(cost_node: Node, units: float) -> void:
	add_cost(cost_node.cost_name, cost_node.amount * units)
	if cost_node.ends_episode:
		_terminate_episode()
	if SafeTimerTracker.instance:
		SafeTimerTracker.call_as_owner(controller, cost_node.charged.emit.bind(controller))
	else:
		cost_node.charged.emit(controller)
