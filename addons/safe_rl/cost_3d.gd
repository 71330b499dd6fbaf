@tool
@abstract class_name SafeCost3D
extends Node3D
## A node that charges agents a cost on each physics tick, with no code.
##
## It applies to the agents under its nearest ancestor that has any: to one agent if it is under
## that agent's body, and to all of an arena's if it is elsewhere in the arena.

## Emitted on each tick on which an agent is charged.
signal charged(controller: Node)
## Emitted when a property that meters keep a copy of is set. Internal to the addon.
@warning_ignore("unused_signal")
signal settings_changed

const SafeCostRegistry := preload("costs/cost_registry.gd")
const SafeCostWarnings := preload("editor/cost_warnings.gd")
const SafeStandaloneCosts := preload("agents/standalone_costs.gd")

## The name of the cost to charge, as used in the budgets.
@export var cost_name := &"cost"
## The cost of one unit of violation, which is one tick unless the node says otherwise.
@export_range(0.0, 10.0, 0.001, "or_greater") var amount := 1.0
## If true, a charge also terminates the agent's episode.
@export var ends_episode := false


func _notification(what: int) -> void:
	if not Engine.is_editor_hint():
		SafeCostRegistry.notify_cost_node(self, what)
		if what == NOTIFICATION_ENTER_TREE:
			SafeStandaloneCosts.start_processing(get_tree())


## Creates the meter that measures [param body]'s violation. Internal to the addon.
@abstract func create_meter(body: Node) -> RefCounted
