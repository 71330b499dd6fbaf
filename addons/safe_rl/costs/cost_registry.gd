extends RefCounted
## Registers cost names, cost nodes and hazard zones.

const SafeSetupChecks := preload("setup_checks.gd")
const SafeZoneLayer := preload("zones/layer.gd")
const SafeZoneRegistry := preload("zones/registry.gd")

const GROUP := &"safe_rl_costs"

## Every cost name declared so far, with its column index in a frame.
static var columns: Dictionary[StringName, int] = {}
## Cost nodes that have entered the tree and are not yet assigned to agents.
static var pending_nodes: Dictionary[Node, bool] = {}


static func declare_cost(cost_name: StringName) -> void:
	if not columns.has(cost_name):
		columns[cost_name] = columns.size()


## Handles the notification [param what] of a cost node other than a zone.
static func notify_cost_node(node: Node, what: int) -> void:
	if what == Node.NOTIFICATION_ENTER_TREE:
		node.add_to_group(GROUP)
		pending_nodes[node] = true
		declare_cost(node.cost_name)
	elif what == Node.NOTIFICATION_EXIT_TREE:
		pending_nodes.erase(node)


## Handles the notification [param what] of a hazard zone.
static func notify_zone(zone: Node, what: int) -> void:
	match what:
		# CanvasItem and Node3D use the same value.
		Node3D.NOTIFICATION_TRANSFORM_CHANGED:
			SafeZoneRegistry.mark_moved(zone)
		Node.NOTIFICATION_ENTER_TREE:
			SafeZoneRegistry.add_zone(zone)
			SafeZoneLayer.add_zone(zone)
		Node.NOTIFICATION_READY:
			declare_cost(zone.cost_name)
			SafeSetupChecks.require_shapes(zone)
		Node.NOTIFICATION_EXIT_TREE:
			SafeZoneRegistry.remove_zone(zone)
			SafeZoneLayer.remove_zone(zone)
