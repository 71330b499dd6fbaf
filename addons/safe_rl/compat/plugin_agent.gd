extends "plugin_accounting.gd"
## Follows the episodes of a godot-rl plugin controller, whose game performs its own resets.
##
## The game is never held. An episode ends at [code]done[/code], at [code]needs_reset[/code] or at a
## reset, whichever comes first, and the next begins at the reset. As under the plugin's Sync,
## [code]done[/code] stays set until the step ends.

const SafeResetDetector := preload("reset_detector.gd")
const SafeResetSignal := preload("reset_signal.gd")

var _reset_detector: SafeResetDetector
var _was_done := false
var _is_end_dequeued := false
var _is_replaced := false


func _init(owner: Node) -> void:
	_attach_controller(owner)


func replace_controller(successor: Node) -> bool:
	_attach_controller(successor)
	_is_replaced = true
	return true


func process_tick() -> bool:
	var is_tick_read := _is_tick_read
	_is_tick_read = false
	_reset_detector.process_tick()
	_queue.ticks_since_reset += 1
	var has_reset := _reset_detector.poll_reset()
	if _phase == Phase.AWAITING_RESET:
		_process_waiting_tick(has_reset)
		return false
	_add_costs(_cost_reader.read_split_costs()[0] if is_tick_read else _cost_reader.read_costs())
	if has_reset or (_wait.continues_after_done and controller.done and not _was_done):
		cost_monitor.begin_episode()
	else:
		cost_monitor.process_tick()
	if _phase == Phase.RESPAWNED or _queue.ends:
		_detect_early_end(has_reset)
		return _phase == Phase.RUNNING
	is_world_reset = has_reset
	if has_reset:
		_queue.ticks_since_reset = 0
	return has_reset or controller.needs_reset or controller.get_done()


func process_idle_reset() -> bool:
	if not (_reset_detector.poll_reset() or _is_replaced):
		return false
	_is_replaced = false
	_is_tick_read = false
	var accumulated := _cost_reader.read_split_costs()[0]
	if _phase == Phase.AWAITING_RESET:
		_add_late_costs(accumulated)
		_respawn_agent()
		return false
	_add_costs(accumulated)
	if _phase == Phase.RESPAWNED or _queue.ends:
		_detect_early_end(true)
		return false
	is_world_reset = true
	_queue.ticks_since_reset = 0
	return true


func end_episode() -> void:
	var is_overdue := _wait.is_reset_overdue(_reset_detector.had_reached_limit)
	if is_overdue and is_world_reset and not (_was_done_at_exit or controller.get_done()):
		report_error(SafePluginResetWait.LATE_RESET_ERROR % SafePluginResetWait.DONE_TIMEOUT_TICKS)
	_is_end_dequeued = not _queue.ends.is_empty()
	# Such a get_reward() may record a baseline for the next call, and the reset may be incomplete.
	# So it is called when the plugin would call it, at the end of the step.
	_is_reward_deferred = is_trained and is_world_reset and _is_reward_computed
	episode_end = _queue.ends.pop_front() if _is_end_dequeued else _take_episode_end()
	ended = true


func begin_reset(_shared_roots: Array[Node], is_restart: bool) -> void:
	var is_dead: bool = controller.get_done()
	if is_restart:
		_queue.ends.clear()
		_is_reward_deferred = false
	elif _is_end_dequeued and episode_end != _queue.unreset_end:
		_phase = Phase.RESPAWNED
		return
	elif _is_end_dequeued:
		is_dead = not episode_end.is_truncated
		episode_end.take_costs(step_costs)
	_wait.begin_wait(is_restart, is_dead, is_restart and _phase == Phase.AWAITING_RESET)
	_phase = Phase.AWAITING_RESET
	_was_done = controller.get_done()
	_queue.unreset_end = null
	_was_done_at_exit = false
	cost_monitor.begin_episode()
	if is_restart:
		controller.needs_reset = true
		_reset_detector.poll_reset()
		_cost_reader.read_costs()
	if controller.needs_reset:
		if _wait.ignores_needs_reset:
			_continue_without_reset()
	elif is_dead and _wait.continues_after_done:
		_continue_without_reset()
	elif is_world_reset:
		_respawn_agent()


func begin_first_episode(_shared_roots: Array[Node]) -> void:
	cost_monitor.begin_episode()


func advance_reset(_remaining_ticks: int, _settle_ticks: int) -> void:
	pass


func hold_branch() -> void:
	pass


func is_ready() -> bool:
	return _phase == Phase.RESPAWNED


func is_restart_complete() -> bool:
	return is_ready() or _wait.has_restart_timed_out()


func is_episode_closed() -> bool:
	return is_ready() or _wait.can_report_early()


func finish_reset_step() -> void:
	controller.set_done_false()
	if is_ready():
		_was_done = false
		_phase = Phase.RUNNING
		ended = false
		is_world_reset = false


func _attach_controller(owner: Node) -> void:
	SafeResetSignal.add_signal_for_step_cost(owner)
	super(owner)
	_reset_detector = SafeResetDetector.new(owner)
	_cost_reader = SafePluginCostReader.new(owner, report_error)
	for cost_name: String in _cost_reader.read_costs():
		SafeCostRegistry.declare_cost(cost_name)
	if owner.has_signal(SafeResetSignal.SIGNAL_NAME):
		owner.connect(SafeResetSignal.SIGNAL_NAME, _read_last_costs)


# Until the game's reset is seen, it may already be playing the next episode.
func _accepts_action() -> bool:
	return episode_end != null


func _terminate_episode() -> void:
	if _phase != Phase.AWAITING_RESET:
		# A game that set done itself on this tick has already scheduled its reset.
		controller.needs_reset = controller.needs_reset or not controller.done
		controller.done = true
		_reset_detector.poll_reset()


# The costs of these ticks go to step_costs too, in case they turn out to be the next episode's.
func _process_waiting_tick(has_reset: bool) -> void:
	_wait.tick_count += 1
	var is_charged := _cost_reader.has_total_grown()
	var costs := _cost_reader.read_split_costs()
	var has_new_done := _poll_new_done()
	_add_late_costs(costs[0])
	if has_reset:
		_respawn_agent()
		# The game may have played the new episode's first tick after its reset.
		if _wait.is_restart and not has_new_done:
			_add_costs(costs[0])
		if controller.get(&"episode_cost") != 0.0:
			_add_costs(costs[1])
		return
	if is_charged:
		_add_late_costs(costs[1])
	else:
		_add_costs(costs[1])
	cost_monitor.process_tick()
	_detect_continuation(has_new_done)


func _detect_continuation(has_new_done: bool) -> void:
	var outcome := _wait.detect_outcome(controller, has_new_done)
	if outcome != SafePluginResetWait.Outcome.PENDING:
		_continue_without_reset()
	if outcome >= SafePluginResetWait.Outcome.ENDED_BY_DONE:
		_queue_episode_end(controller.needs_reset)


# Call while an earlier end is unsent. `done` may still be set from it, so resets mark the ends too.
func _detect_early_end(has_reset: bool) -> void:
	var has_new_done := _poll_new_done()
	if has_reset:
		if _queue.record_reset(step_costs):
			_queue_episode_end(false)
		_was_done_at_exit = false
	elif _queue.is_new_end(has_new_done, controller.needs_reset):
		_queue_episode_end(controller.needs_reset or not _wait.continues_after_done)


func _queue_episode_end(is_reset_pending: bool) -> void:
	if _queue.is_full():
		report_error(SafePluginEndQueue.OVERFLOW_ERROR)
		return
	_queue.push_end(_take_episode_end(), is_reset_pending)
	_clear_totals()


func _continue_without_reset() -> void:
	if _wait.ignores_needs_reset and controller.needs_reset:
		if _wait.is_restart:
			# Otherwise the rest of an interrupted episode would count as a whole one.
			controller.reset()
			_was_done = controller.get_done()
		controller.needs_reset = false
		controller.n_steps = 0
		_reset_detector.poll_reset()
	if _wait.is_restart:
		step_costs.clear()
		controller.zero_reward()
	_wait.late_costs.costs.clear()
	episode_costs = step_costs.duplicate()
	episode_reward = 0.0
	_phase = Phase.RESPAWNED


func _respawn_agent() -> void:
	var reward := collect_reward() if controller.reward or _exit_reward else 0.0
	_cost_reader.info = {}
	_clear_totals()
	cost_monitor.begin_episode()
	_phase = Phase.RESPAWNED
	_queue.ticks_since_reset = 0
	_was_done = controller.get_done()
	if not _wait.is_restart:
		_wait.record_reset(is_world_reset)
		if episode_end:
			episode_end.reward += reward
			episode_end.take_costs(_wait.late_costs.costs)
		elif _wait.late_costs.costs:
			report_error(
				SafePluginResetWait.LATE_COST_ERROR % [_wait.late_costs.costs, _wait.tick_count]
			)
	_wait.late_costs.costs.clear()


func _poll_new_done() -> bool:
	var was_done := _was_done
	_was_done = controller.get_done()
	return _was_done and not was_done
