extends "meter.gd"

const SafeGroupIndex := preload("../../sensors/group_index.gd")
const SafeNeighbourQuery := preload("../../sensors/neighbour_query.gd")
const SafeSetupChecks := preload("../setup_checks.gd")

var _group: StringName
var _neighbour_query: SafeNeighbourQuery


## Returns the nodes from which the body must keep its distance.
func find_others() -> Array:
	if cost_node.group.is_empty():
		return [cost_node]
	if _group != cost_node.group:
		_group = cost_node.group
		_neighbour_query = SafeNeighbourQuery.new(_group, body)
		SafeGroupIndex.get_index(_group).is_polled = true
		SafeSetupChecks.require_group(cost_node, "Group", _group)
	return _neighbour_query.find_neighbours()
