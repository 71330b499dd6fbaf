extends RefCounted
## The rows in which a trainer sees one policy's agents. Their number is fixed: an agent that leaves
## the tree vacates its row, and one that is spawned takes a vacant row of its arena.

const SafeAgent := preload("agent.gd")
const SafeArenas := preload("../physics/arenas.gd")
const SafeCostLocations := preload("../costs/cost_locations.gd")
const SafeEpisodeEnd := preload("episode_end.gd")
const SafeFrame := preload("frame.gd")
const SafeObservationBatch := preload("observation_batch.gd")
const SafeSpaces := preload("spaces.gd")

## The suggested max_agents is this multiple of the mean number of agents in an arena, or more.
const HEADROOM := 1.5

var policy_name: String
var spaces: SafeSpaces
## The agent in each row, or null.
var agents: Array[SafeAgent] = []
## The arena index of each row.
var arenas := PackedInt32Array()
## The last complete frame.
var frame: SafeFrame
## Whether an agent has been spawned or removed since the trainer connected.
var has_changed := false
## If a spawned agent has found no row, a max_agents that suffices. Otherwise 0.
var required_max_agents := 0
## Non-null while an audit samples the positions at which costs are charged.
var cost_locations: SafeCostLocations

var _arena_count: int
var _next_agent_id: int
## The agents and the ends of removed agents that have no row yet, oldest first.
var _arrivals: Array[Arrival] = []
## The unsent ends of removed agents, by row.
var _final_ends: Dictionary[int, SafeEpisodeEnd] = {}
var _vacated_rows := PackedInt32Array()


class Arrival:
	var agent: SafeAgent
	var final_end: SafeEpisodeEnd
	var path: String
	var arena_index: int

	func _init(source: SafeAgent, end: SafeEpisodeEnd = null) -> void:
		agent = null if end else source
		final_end = end
		path = source.path
		arena_index = source.arena_index


## Each tiled arena, or else the scene, gets at least [param max_agents] rows.
func _init(name: String, initial_agents: Array, max_agents: int) -> void:
	policy_name = name
	agents.assign(initial_agents)
	spaces = SafeSpaces.new(agents)
	for row in agents.size():
		agents[row].row = row
		agents[row].is_observed = true
		arenas.append(agents[row].arena_index)
	var tiled_arenas := SafeArenas.list_tiled_indexes(agents[0].controller.get_tree())
	_arena_count = maxi(1, tiled_arenas.size())
	for arena_index in tiled_arenas:
		var is_empty := not arenas.has(arena_index)
		_add_rows(arena_index, maxi(max_agents, int(is_empty)) - arenas.count(arena_index))
	if tiled_arenas.is_empty():
		_add_rows(SafeArenas.SHARED_INDEX, max_agents - agents.size())
	_next_agent_id = agents.size()
	# The trainer may step without a reset, in which case the running episodes continue.
	frame = SafeFrame.new(SafeFrame.Kind.RESET, agents.size(), spaces, null)
	frame.deciding_agents = list_agents()
	for _row in agents.size():
		frame.observations.add_placeholder_row()


## Returns the agents that have a row.
func list_agents() -> Array[SafeAgent]:
	return agents.filter(func(agent: SafeAgent) -> bool: return agent != null)


func add_agent(agent: SafeAgent) -> void:
	has_changed = true
	agent.cost_locations = cost_locations
	var action_space: Dictionary = agent.controller.get_action_space()
	if action_space != spaces.action_space:
		var template := "has the action space %s, but its policy has %s. Give it another policy_name."
		agent.report_error(template % [action_space, spaces.action_space])
	_arrivals.append(Arrival.new(agent))


## [param ends] are the episodes of [param agent] that the trainer has yet to receive.
func remove_agent(agent: SafeAgent, ends: Array[SafeEpisodeEnd]) -> void:
	has_changed = true
	if agent.row >= 0:
		agents[agent.row] = null
		_vacated_rows.append(agent.row)
		if ends:
			_final_ends[agent.row] = ends.pop_front()
	_arrivals = _arrivals.filter(func(arrival: Arrival) -> bool: return arrival.agent != agent)
	for end in ends:
		_arrivals.append(Arrival.new(agent, end))


## Call when the trainer resets the game.
func discard_final_ends() -> void:
	_vacated_rows.append_array(_final_ends.keys())
	_final_ends.clear()
	_arrivals = _arrivals.filter(func(arrival: Arrival) -> bool: return arrival.agent != null)


func has_final_ends() -> bool:
	return not (_final_ends.is_empty() and _arrivals.all(_has_agent))


## Returns [param agent]'s last observation, as a batch of one row.
func collect_final_observation(agent: SafeAgent) -> SafeObservationBatch:
	var observation := SafeObservationBatch.new(spaces)
	if agent.is_world_reset and agent.row >= 0:
		observation.copy_row(frame.observations, agent.row)
	else:
		observation.add_rows([agent], true)
	return observation


## Begins a frame with each row's outcome. Call it before the next episodes begin.
func begin_frame(kind: SafeFrame.Kind) -> void:
	frame = SafeFrame.new(kind, agents.size(), spaces, frame.observations)
	if kind == SafeFrame.Kind.STEP:
		frame.add_outcomes(agents, _final_ends)
	_vacated_rows.append_array(_final_ends.keys())
	_final_ends.clear()


## Completes the frame with the observations. Call it once the next episodes have begun.
func complete_frame() -> void:
	for row in _vacated_rows:
		frame.changed_rows[row] = [-1, ""]
	_vacated_rows.clear()
	for arrival in _arrivals:
		_assign_row(arrival)
	_arrivals.clear()
	frame.add_observations(agents)


## Applies the rows of [param values] whose agents await an action.
func dispatch_actions(values: PackedFloat32Array) -> void:
	if frame.deciding_agents.size() == agents.size():
		spaces.dispatch_actions(frame.deciding_agents, values)
		return
	var width := spaces.action_width
	for agent in frame.deciding_agents:
		if agent.row >= 0:
			spaces.dispatch_actions(
				[agent], values.slice(agent.row * width, (agent.row + 1) * width)
			)


static func _has_agent(arrival: Arrival) -> bool:
	return arrival.agent != null


func _add_rows(arena_index: int, count: int) -> void:
	for _index in count:
		agents.append(null)
		arenas.append(arena_index)


func _assign_row(arrival: Arrival) -> void:
	var row := _find_vacant_row(arrival.arena_index)
	if row < 0:
		var mean_count := float(agents.size() + _arrivals.size()) / _arena_count
		required_max_agents = maxi(
			ceili(HEADROOM * mean_count), 2 * arenas.count(arrival.arena_index)
		)
		return
	if arrival.agent:
		agents[row] = arrival.agent
		arrival.agent.row = row
	else:
		_final_ends[row] = arrival.final_end
	frame.changed_rows[row] = [_next_agent_id, arrival.path]
	_next_agent_id += 1


# Self-play pairs the rows of an arena, so a tiled arena lends none of its rows to another.
func _find_vacant_row(arena_index: int) -> int:
	var is_restricted := _arena_count > 1 and arenas.has(arena_index)
	var other_row := -1
	for row in agents.size():
		if agents[row] == null and row not in _final_ends:
			if arenas[row] == arena_index:
				return row
			if other_row < 0 and not is_restricted:
				other_row = row
	return other_row
