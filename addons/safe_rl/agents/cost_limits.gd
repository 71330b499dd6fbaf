extends RefCounted
## Describes the most that cost nodes and an action filter can charge, for an audit's cap.

const SafeAgent := preload("agent.gd")
const SafeArenas := preload("../physics/arenas.gd")
const SafeCostWorld := preload("../costs/cost_world.gd")
const SafeZoneRegistry := preload("../costs/zones/registry.gd")


## Returns each distinct description among [param agents]. That of a godot-rl plugin's controller is
## null, because its script keeps its own costs and time limit.
static func describe_agents(agents: Array[SafeAgent]) -> Array:
	SafeCostWorld.apply_scene_changes()
	var descriptions := {}
	for agent in agents:
		descriptions[_describe_agent(agent) if agent.get_script() == SafeAgent else null] = true
	return descriptions.keys()


static func _describe_agent(agent: SafeAgent) -> Variant:
	var arena := SafeArenas.find_tiled_arena(agent.controller)
	var zones := SafeZoneRegistry.zones.keys().filter(
		func(zone: Node) -> bool: return not SafeArenas.is_foreign(zone, arena)
	)
	var costs := {}
	for node: Node in zones + agent.cost_monitor.get_cost_nodes():
		var limit: Dictionary = costs.get_or_add(
			node.cost_name, {"per_tick": 0.0, "terminal": 0.0, "largest": 0.0, "is_bounded": true}
		)
		limit["terminal" if node.ends_episode else "per_tick"] += node.amount
		limit["largest"] = maxf(limit["largest"], node.amount)
		if node.get(&"by_excess") or node.get(&"by_impact"):
			limit["is_bounded"] = false
	if agent.action_guard and agent.action_guard.has_filter:
		var limit: Dictionary = costs.get_or_add(SafeAgent.SafeActionGuard.COST_NAME, {})
		limit["per_step"] = 1.0
		limit["largest"] = maxf(limit.get("largest", 0.0), 1.0)
	return {"tick_limit": maxi(0, agent.controller.reset_after), "costs": costs}
