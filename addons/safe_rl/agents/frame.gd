extends RefCounted
## The result of one step or one reset, for the rows of one policy.

enum Kind { STEP, RESET }

const SafeAgent := preload("agent.gd")
const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafeEpisodeEnd := preload("episode_end.gd")
const SafeObservationBatch := preload("observation_batch.gd")
const SafeSpaces := preload("spaces.gd")

var kind: Kind
var observations: SafeObservationBatch
var rewards := PackedFloat64Array()
## The non-empty infos, by row.
var infos: Dictionary[int, Dictionary] = {}
## The rows whose episodes ended. [member truncated] and [member final_observations] align with it.
var ended_rows := PackedInt32Array()
var truncated := PackedInt32Array()
var final_observations: SafeObservationBatch
## The rows that have no outcome in this step.
var inactive_rows := PackedInt32Array()
## The inactive rows whose last action will have its outcome in a later step.
var waiting_rows := PackedInt32Array()
## [code][agent id, node path][/code] for each row whose agent differs from the next step on.
var changed_rows: Dictionary[int, Array] = {}
## The agents that have a new observation, and await an action.
var deciding_agents: Array[SafeAgent] = []

var _cost_columns := SafeCostRegistry.columns
var _spaces: SafeSpaces
var _costs := PackedFloat64Array()
## The rows that report an ended episode, also if it is not closed yet.
var _ending_rows := PackedInt32Array()
var _previous_observations: SafeObservationBatch


## A row that has no new observation repeats its row of [param previous].
func _init(
	frame_kind: Kind, row_count: int, spaces: SafeSpaces, previous: SafeObservationBatch
) -> void:
	kind = frame_kind
	rewards.resize(row_count)
	observations = SafeObservationBatch.new(spaces)
	final_observations = SafeObservationBatch.new(spaces)
	_spaces = spaces
	_previous_observations = previous


## Records each row's reward, costs and info. [param final_ends] has those of removed agents.
func add_outcomes(agents: Array[SafeAgent], final_ends: Dictionary[int, SafeEpisodeEnd]) -> void:
	var row := -1
	for agent in agents:
		row += 1
		if agent == null:
			_add_episode_end(row, final_ends.get(row), true)
		elif not agent.is_due:
			inactive_rows.append(row)
			if agent.is_observed and (agent.episode_end or not agent.ended):
				waiting_rows.append(row)
		elif agent.ended:
			_add_episode_end(row, agent.collect_episode_end(), agent.is_episode_closed())
		elif not agent.is_observed:
			inactive_rows.append(row)
		else:
			if agent.has_info:
				var info := agent.collect_info()
				if info:
					infos[row] = info.duplicate(true)
			rewards[row] = agent.collect_reward()
			if agent.step_costs:
				_set_costs(row, agent.step_costs)
				agent.step_costs.clear()


func add_observations(agents: Array[SafeAgent]) -> void:
	var has_idle_row := false
	# Every other row's agent is due, and has been observed before.
	var rows: Variant = range(agents.size()) if kind == Kind.RESET else inactive_rows + _ending_rows
	for row: int in rows:
		if agents[row] and agents[row].is_due:
			agents[row].is_observed = true
		else:
			has_idle_row = true
	if has_idle_row:
		_add_partial_observations(agents)
	else:
		deciding_agents = agents.duplicate()
		observations.add_rows(agents)


## Returns the costs in column-major order, in which a cost declared in mid-step appends a column.
func get_costs() -> PackedFloat64Array:
	_resize_costs()
	return _costs


# The due agents are observed in one batch, because each batch renders the cameras.
func _add_partial_observations(agents: Array[SafeAgent]) -> void:
	for agent in agents:
		if agent and agent.is_due:
			deciding_agents.append(agent)
	var fresh := SafeObservationBatch.new(_spaces)
	if deciding_agents:
		fresh.add_rows(deciding_agents)
	var index := 0
	for row in agents.size():
		if index < deciding_agents.size() and deciding_agents[index] == agents[row]:
			observations.copy_row(fresh, index)
			index += 1
		else:
			observations.copy_row(_previous_observations, row)


# Records what is left of an ended episode. With is_closed, this is its last step.
func _add_episode_end(row: int, episode_end: SafeEpisodeEnd, is_closed: bool) -> void:
	if episode_end == null:
		inactive_rows.append(row)
		return
	_ending_rows.append(row)
	rewards[row] = episode_end.reward
	_set_costs(row, episode_end.costs)
	episode_end.reward = 0.0
	episode_end.costs.clear()
	if episode_end.info:
		infos[row] = episode_end.info.duplicate()
	if not is_closed:
		return
	ended_rows.append(row)
	truncated.append(int(episode_end.is_truncated))
	if episode_end.observation:
		final_observations.copy_row(episode_end.observation, 0)
	else:
		final_observations.copy_row(_previous_observations, row)


func _set_costs(row: int, costs: Dictionary[StringName, float]) -> void:
	for cost_name in costs:
		var offset: int = _cost_columns[cost_name] * rewards.size() + row
		if offset >= _costs.size():
			_resize_costs()
		_costs[offset] = costs[cost_name]


func _resize_costs() -> void:
	_costs.resize(_cost_columns.size() * rewards.size())
