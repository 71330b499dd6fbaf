extends "../agents/agent.gd"
## Reads a godot-rl plugin controller's rewards and costs, and assigns each to its episode.

enum Phase { RUNNING, AWAITING_RESET, RESPAWNED }

const SafePluginCostReader := preload("plugin_cost_reader.gd")
const SafePluginEndQueue := preload("plugin_end_queue.gd")
const SafePluginResetWait := preload("plugin_reset_wait.gd")

var _phase := Phase.RUNNING
var _cost_reader: SafePluginCostReader
var _wait := SafePluginResetWait.new()
var _queue := SafePluginEndQueue.new()
var _is_tick_read := false
var _was_done_at_exit := false
var _exit_reward := 0.0
## Whether get_reward() has ever returned something other than the controller's `reward`.
var _is_reward_computed := false
var _is_reward_deferred := false


func is_truncated() -> bool:
	var is_done: bool = _was_done_at_exit or controller.get_done()
	return not is_done or _cost_reader.info.get("truncated", false)


func collect_info() -> Dictionary:
	var info := _cost_reader.info
	_cost_reader.info = {}
	return info


func collect_reward() -> float:
	if _is_reward_deferred:
		return 0.0
	var accumulated: float = controller.reward
	var reward := super()
	_is_reward_computed = _is_reward_computed or reward != accumulated
	reward += _exit_reward
	episode_reward += _exit_reward
	_exit_reward = 0.0
	controller.zero_reward()
	return reward


func collect_episode_end() -> SafeEpisodeEnd:
	if _is_reward_deferred:
		_is_reward_deferred = false
		episode_end.reward += collect_reward()
		episode_reward = 0.0
	return episode_end


func take_final_ends() -> Array[SafeEpisodeEnd]:
	var ends: Array[SafeEpisodeEnd] = _queue.ends.duplicate()
	if episode_end:
		ends.push_front(episode_end)
		episode_end.take_costs(_wait.late_costs.costs)
	if _phase != Phase.AWAITING_RESET:
		if _queue.unreset_end == null:
			ends.append(SafeEpisodeEnd.new())
		ends[-1].reward += _exit_reward
		ends[-1].take_costs(step_costs)
	return ends


func _record_cost(cost_name: StringName, amount: float) -> bool:
	_accumulate_cost(cost_name, amount)
	return _phase != Phase.AWAITING_RESET


func _add_costs(costs: Dictionary) -> void:
	for cost_name: StringName in costs:
		add_cost(cost_name, costs[cost_name])


func _add_late_costs(costs: Dictionary) -> void:
	_add_costs(costs)
	for cost_name: StringName in costs:
		if costs[cost_name]:
			_wait.late_costs.add_cost(cost_name, costs[cost_name])


# Reads the costs that a reset or a scene reload is about to erase.
func _read_last_costs() -> void:
	var has_unread_tick := _cost_reader.has_unread_tick()
	var costs := _cost_reader.read_split_costs()
	if _phase == Phase.AWAITING_RESET:
		_add_late_costs(costs[0])
		return
	_is_tick_read = true
	_add_costs(costs[0])
	if has_unread_tick:
		_add_costs(costs[1])


func _on_tree_exiting() -> void:
	_read_last_costs()
	_exit_reward += controller.get_reward()
	_was_done_at_exit = _phase != Phase.AWAITING_RESET and controller.get_done()
