extends RefCounted
## Detects set-ups in which a cost would always be 0, such as a misspelt group.
##
## A game may create nodes during an episode, so a check fails only if it has not held on any tick
## by the time that one episode per agent has ended.

const SafeBodies := preload("../physics/bodies.gd")
const SafeZoneRegistry := preload("zones/registry.gd")


## A condition that must hold on at least one tick.
class Check:
	var node: Node
	var condition: Callable
	## What is wrong and how to correct it. It follows the node's path.
	var predicate: String
	var episode_count := 0


## By the name of a group, or by the instance id of a node.
static var _checks: Dictionary[Variant, Check] = {}
static var _populated_groups: Dictionary[StringName, bool] = {}


## Requires that [param group], which is [param node]'s [param property], has a member.
static func require_group(node: Node, property: String, group: StringName) -> void:
	if group in _populated_groups or ProjectSettings.has_setting("global_group/" + group):
		return
	var predicate := (
		'has %s "%s", but no node was in that group during a whole episode. ' % [property, group]
		+ "Correct the name. If the group may stay empty, declare it in "
		+ "Project Settings > Globals > Groups."
	)
	_add_check(group, node, _is_group_populated.bind(group), predicate)


static func require_shapes(zone: Node) -> void:
	var predicate := (
		"had no shape during a whole episode, so it charges nothing. Add a collision shape, a "
		+ "TileMapLayer, a GridMap or a CSG node as its child."
	)
	_add_check(zone.get_instance_id(), zone, _has_shapes, predicate)


## Requires that [param controller], which has no body above it, moves if a body is beside it.
static func require_motion(controller: Node) -> void:
	for node in controller.get_parent().find_children("*", "", true, false):
		if SafeBodies.is_movable(node):
			var predicate := (
				"is not under a body and did not move during a whole episode, so the cost nodes "
				+ (
					"measure a fixed point. Make it a child of its body, such as %s."
					% node.get_path()
				)
			)
			var has_moved := _has_moved.bind(controller.global_position)
			_add_check(controller.get_instance_id(), controller, has_moved, predicate)
			return


## Removes the checks that hold, and those whose node has left the tree.
static func update_checks() -> void:
	if _checks.is_empty():
		return
	for key: Variant in _checks.keys():
		var check := _checks[key]
		if (
			not (is_instance_valid(check.node) and check.node.is_inside_tree())
			or check.condition.call(check.node)
		):
			_checks.erase(key)


## Counts an episode of one of [param agent_count] agents. Returns an error, or an empty string.
static func count_episode(agent_count: int) -> String:
	for key: Variant in _checks:
		var check := _checks[key]
		check.episode_count += 1
		if check.episode_count >= agent_count and is_instance_valid(check.node):
			_checks.erase(key)
			return "%s %s" % [check.node.get_path(), check.predicate]
	return ""


static func _add_check(key: Variant, node: Node, condition: Callable, predicate: String) -> void:
	if key not in _checks:
		_checks[key] = Check.new()
		_checks[key].condition = condition
		_checks[key].predicate = predicate
	_checks[key].node = node


static func _is_group_populated(node: Node, group: StringName) -> bool:
	if node.get_tree().get_node_count_in_group(group) > 0:
		_populated_groups[group] = true
	return group in _populated_groups


static func _has_shapes(zone: Node) -> bool:
	return (
		not SafeBodies.list_shapes(zone, true).is_empty()
		or SafeZoneRegistry.zones[zone].has_sources()
	)


static func _has_moved(controller: Node, start: Variant) -> bool:
	return controller.global_position != start
