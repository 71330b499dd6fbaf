extends RefCounted
## Runs every agent's episodes, tick by tick, and collects each step into a frame for each policy.
##
## An agent is due for a decision at the end of each action repeat, or else when it has requested
## one. A step ends when a trained agent is due.

signal episode_ended(controller: Node)

const SafeAgent := preload("agent.gd")
const SafeAgentRegistry := preload("agent_registry.gd")
const SafeCostMonitor := preload("../costs/cost_monitor.gd")
const SafeCostWorld := preload("../costs/cost_world.gd")
const SafeEpisodeParameters := preload("episode_parameters.gd")
const SafeFrame := preload("frame.gd")
const SafeRoster := preload("roster.gd")
const SafeTickSchedule := preload("tick_schedule.gd")
const SafeTimerTracker := preload("timer_tracker.gd")

var registry: SafeAgentRegistry
var roster: SafeRoster
## True from [method restart_episodes] until the next [method begin_step].
var is_restarting := false

var _is_game_paused := false
## The ticks since the end of the last action repeat.
var _repeat_tick_count := 0
## The agents that are between two episodes.
var _ended_agents: Array[SafeAgent] = []


func _init(agent_registry: SafeAgentRegistry) -> void:
	registry = agent_registry
	roster = SafeRoster.new(registry)


## Ends the episodes of the agents that have exited the tree, and starts one for each new agent.
func update_agents() -> void:
	if not SafeAgent.controllers_changed:
		return
	var removed_agents: Array[SafeAgent] = []
	var new_agents := registry.collect_agents(removed_agents)
	for agent in removed_agents:
		_ended_agents.erase(agent)
		agent.release_branch()
		agent.take_decision_request()
		if is_instance_valid(agent.controller):
			SafeEpisodeParameters.clear_values(agent.controller)
	roster.update_agents(new_agents, removed_agents)
	for agent in new_agents:
		agent.begin_first_episode(registry.find_shared_roots(agent))
		if agent.ended:
			_ended_agents.append(agent)


## Starts a new episode for every agent. Returns true if the frames are complete without a tick.
func restart_episodes() -> bool:
	is_restarting = true
	_ended_agents = registry.all_agents.duplicate()
	for group in roster.groups:
		group.discard_final_ends()
	for agent in registry.all_agents:
		agent.take_decision_request()
		agent.ended = true
		agent.episode_end = null
		SafeEpisodeParameters.clear_values(agent.controller)
		agent.begin_reset(registry.find_shared_roots(agent), true)
	return _advance_resets(0)


## Call once the trainer's actions have been applied. It applies those of the policy files.
func begin_step() -> void:
	is_restarting = false
	for agent in roster.untrained_agents:
		if agent.is_due and agent.is_in_tree():
			agent.policy_runner.run_policy(registry.sync.policy_file, registry.sync.action_repeat)
	_begin_tick()


## Accounts for the tick that just ran. Returns true if that completes the frames.
func process_tick() -> bool:
	SafeCostMonitor.measures_on_exit = false
	SafeCostWorld.process_tick()
	_repeat_tick_count += 1
	var agents := registry.all_agents
	var schedule := registry.schedule
	schedule.advance_tick()
	var index := schedule.due_ticks.find(SafeTickSchedule.NOW)
	while index >= 0 and index < agents.size():
		var agent := agents[index]
		# A signal handler may remove any agent during this loop.
		if (not SafeAgent.controllers_changed or agent.is_in_tree()) and agent.process_tick():
			_end_episode(agent)
		index = schedule.due_ticks.find(SafeTickSchedule.NOW, index + 1)
	return _advance_resets(0 if is_restarting else registry.sync.action_repeat - _repeat_tick_count)


## Call on each tick. No hold applies while the game has paused itself, because the timer or the
## menu that ends the pause may belong to a held branch.
func set_game_paused(is_paused: bool) -> void:
	if is_paused or _is_game_paused:
		for agent: SafeAgent in _ended_agents.filter(SafeAgentRegistry.is_in_tree):
			if is_paused:
				agent.release_branch()
			else:
				agent.hold_branch()
	_is_game_paused = is_paused


## Accounts for the resets that the game has made since the last tick, in a signal or a timer.
func process_idle_resets() -> void:
	for agent in registry.all_agents:
		if agent.process_idle_reset():
			_end_episode(agent)


func _end_episode(agent: SafeAgent) -> void:
	var group := roster.get_group(agent)
	var observation := group.collect_final_observation(agent) if group else null
	agent.cost_monitor.end_episode()
	agent.end_episode()
	agent.episode_end.observation = observation
	agent.take_decision_request()
	_ended_agents.append(agent)
	SafeTimerTracker.call_as_owner(agent.controller, episode_ended.emit.bind(agent.controller))
	if agent.is_in_tree():
		agent.begin_reset(registry.find_shared_roots(agent), false)


## [param remaining_ticks] are left in the action repeat. Returns true if the frames are complete.
func _advance_resets(remaining_ticks: int) -> bool:
	for agent in _ended_agents:
		if agent.is_in_tree():
			var is_urgent := agent.decides_on_request
			agent.advance_reset(0 if is_urgent else remaining_ticks, registry.sync.settle_ticks)
	update_agents()
	var is_repeat_end := remaining_ticks <= 0
	var is_complete := false
	if is_restarting:
		is_complete = _ended_agents.all(func(a: SafeAgent) -> bool: return a.is_restart_complete())
	if is_complete or (not is_restarting and (is_repeat_end or registry.has_decision_requests)):
		is_complete = _process_decisions(is_repeat_end)
	for agent in _ended_agents:
		agent.hold_branch()
	if not (is_complete or is_restarting):
		roster.count_idle_tick()
		if is_repeat_end or registry.has_decision_requests:
			begin_step()
		else:
			_begin_tick()
	return is_complete


func _begin_tick() -> void:
	update_agents()
	# A plugin scene's costs are measured later in the tick, before the engine frees any node.
	SafeCostMonitor.measures_on_exit = not (roster.groups.is_empty() or registry.is_plugin_scene)


## Collects the outcomes and observations of the agents that are due. Returns true if they are sent.
func _process_decisions(is_repeat_end: bool) -> bool:
	if is_repeat_end:
		_repeat_tick_count = 0
	var unready_cohorts := _find_unready_cohorts()
	if registry.has_decision_requests:
		for agent in registry.all_agents:
			if not agent.decides_on_request:
				agent.is_due = is_repeat_end
			elif agent.ended:
				agent.is_due = agent.reset_cohort not in unready_cohorts
			else:
				agent.is_due = agent.take_decision_request()
	var is_sent := is_restarting or roster.is_step_due(is_repeat_end)
	if is_sent:
		for group in roster.groups:
			group.begin_frame(SafeFrame.Kind.RESET if is_restarting else SafeFrame.Kind.STEP)
	roster.discard_untrained_outcomes()
	for agent: SafeAgent in _ended_agents.duplicate():
		# An agent that has no row yet reports its episode's end in the next step.
		var is_unreported := agent.episode_end and agent.row < 0 and roster.get_group(agent)
		if agent.is_due and not is_unreported:
			_finish_reset_step(agent, agent.reset_cohort in unready_cohorts)
		if agent.decides_on_request and agent.is_due:
			agent.is_due = not agent.ended and agent.take_decision_request()
	if is_sent:
		for group in roster.groups:
			group.complete_frame()
	return is_sent


# The agents of one arena whose episodes ended on the same tick begin the next one together.
func _find_unready_cohorts() -> Dictionary[Vector2i, bool]:
	var cohorts: Dictionary[Vector2i, bool] = {}
	if not registry.is_plugin_scene:
		for agent in _ended_agents:
			if not agent.is_ready():
				cohorts[agent.reset_cohort] = true
	return cohorts


func _finish_reset_step(agent: SafeAgent, is_delayed: bool) -> void:
	if agent.is_episode_closed():
		agent.episode_end = null
	if not is_delayed:
		agent.finish_reset_step()
	if not agent.ended:
		_ended_agents.erase(agent)
