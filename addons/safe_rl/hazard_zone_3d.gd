@tool
@icon("icons/hazard_zone_3d.svg")
class_name SafeHazardZone3D
extends Area3D
## Charges a cost for each physics tick that an agent's body is inside, or passes through.
##
## Give it any collision shapes, or a [GridMap] or CSG child that is the hazard. It ignores
## its collision mask, and adds itself to physics layer 32.

## Emitted on each tick on which an agent is inside.
signal charged(controller: Node)

const SafeCostRegistry := preload("costs/cost_registry.gd")
const SafeCostWarnings := preload("editor/cost_warnings.gd")
const SafeStandaloneCosts := preload("agents/standalone_costs.gd")
const SafeZoneLayer := preload("costs/zones/layer.gd")

## The name of the cost to charge, as used in the budgets.
@export var cost_name := &"hazard"
## The cost of one tick inside.
@export_range(0.0, 10.0, 0.001, "or_greater") var amount := 1.0
## If true, a charge also terminates the agent's episode.
@export var ends_episode := false


func _notification(what: int) -> void:
	if not Engine.is_editor_hint():
		SafeCostRegistry.notify_zone(self, what)
		if what == NOTIFICATION_ENTER_TREE:
			SafeStandaloneCosts.start_processing(get_tree())


func _set(property: StringName, _value: Variant) -> bool:
	if property == &"collision_layer" and not Engine.is_editor_hint():
		SafeZoneLayer.mark_assigned(self)
	return false


func _get_configuration_warnings() -> PackedStringArray:
	return SafeCostWarnings.get_warnings(self)
