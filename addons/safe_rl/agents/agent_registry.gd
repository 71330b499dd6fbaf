extends RefCounted
## Tracks the scene's agents, and the subtree of each.

const SafeAgent := preload("agent.gd")
const SafeArenas := preload("../physics/arenas.gd")
const SafeTickSchedule := preload("tick_schedule.gd")

var all_agents: Array[SafeAgent] = []
## Whether any agent so far has had [code]decides_on_request[/code].
var has_decision_requests := false
## Whether all the controllers that the scene started with are the godot-rl plugin's.
var is_plugin_scene := false
## The SafeSync. A scene reload replaces it.
var sync: Node
var schedule := SafeTickSchedule.new()

var _find_controllers: Callable
var _resolve_agent: Callable
## The agents at or under each node.
var _agents_by_ancestor: Dictionary[Node, Array] = {}


static func is_in_tree(agent: SafeAgent) -> bool:
	return agent.is_in_tree()


## [param find_controllers] maps a SceneTree to its controllers, and [param resolve_agent] maps a
## controller to its agent.
func _init(sync_node: Node, find_controllers: Callable, resolve_agent: Callable) -> void:
	sync = sync_node
	_find_controllers = find_controllers
	_resolve_agent = resolve_agent
	collect_agents([])
	is_plugin_scene = not (all_agents.is_empty() or sync.get_tree().has_group(SafeAgent.GROUP))


## Rescans the tree, and returns the new agents. It appends those that are gone to
## [param removed_agents].
func collect_agents(removed_agents: Array[SafeAgent]) -> Array[SafeAgent]:
	SafeAgent.controllers_changed = false
	var known_controllers := {}
	var lost_agents: Array[SafeAgent] = []
	for agent in all_agents:
		if agent.is_in_tree():
			known_controllers[agent.controller] = true
		else:
			lost_agents.append(agent)
	var new_controllers: Array[Node] = _find_controllers.call(sync.get_tree()).filter(
		func(controller: Node) -> bool: return controller not in known_controllers
	)
	# A reloaded scene's controllers are matched to its agents in order.
	var is_reload := lost_agents.size() == new_controllers.size()
	var new_agents: Array[SafeAgent] = []
	for index in new_controllers.size():
		if not (is_reload and lost_agents[index].replace_controller(new_controllers[index])):
			new_agents.append(_create_agent(new_controllers[index]))
	removed_agents.append_array(
		lost_agents.filter(func(a: SafeAgent) -> bool: return not a.is_in_tree())
	)
	all_agents.assign(all_agents.filter(is_in_tree) + new_agents)
	_update_branches()
	_update_schedule()
	return new_agents


func group_by_policy() -> Dictionary[String, Array]:
	var groups: Dictionary[String, Array] = {}
	for agent in all_agents:
		groups.get_or_add(agent.policy_name, []).append(agent)
	return groups


## Returns the subtrees beside [param agent]'s branch, and beside its ancestors, that have no agent.
func find_shared_roots(agent: SafeAgent) -> Array[Node]:
	var roots: Array[Node] = []
	var ancestor := agent.branch.get_parent()
	while ancestor:
		for child in ancestor.get_children():
			if child not in _agents_by_ancestor:
				roots.append(child)
		ancestor = ancestor.get_parent()
	return roots


func _create_agent(controller: Node) -> SafeAgent:
	var agent: SafeAgent = _resolve_agent.call(controller)
	var policy_name: Variant = controller.get(&"policy_name")
	agent.policy_name = policy_name if policy_name is String else "shared_policy"
	agent.path = controller.get_path()
	agent.arena_index = SafeArenas.find_arena_index(controller, sync)
	agent.decides_on_request = controller.get(&"decides_on_request") == true
	has_decision_requests = has_decision_requests or agent.decides_on_request
	return agent


func _update_schedule() -> void:
	# It never shrinks, because an agent that has left the tree may still write to its old index.
	schedule.due_ticks.resize(maxi(schedule.due_ticks.size(), all_agents.size()))
	for index in all_agents.size():
		all_agents[index].set_schedule(schedule, index)


func _update_branches() -> void:
	_agents_by_ancestor = {}
	for agent in all_agents:
		var node := agent.controller
		while node:
			_agents_by_ancestor.get_or_add(node, []).append(agent)
			node = node.get_parent()
	for agent in all_agents:
		var branch := agent.controller
		var parent := branch.get_parent()
		while _agents_by_ancestor[parent].size() == 1 and not parent.is_ancestor_of(sync):
			branch = parent
			parent = parent.get_parent()
		agent.branch = branch
