@tool
@icon("icons/keep_distance_3d.svg")
class_name SafeKeepDistance3D
extends SafeCost3D
## Charges for each tick that an agent's body is too near this node, or any member of a group.
##
## Distances are from origin to origin.

const SafeDistanceMeter := preload("costs/meters/distance.gd")

## Nearer than this is charged.
@export_range(0.0, 20.0, 0.01, "or_greater", "suffix:m") var distance := 1.0
## Keep away from this group's nodes in the arena, apart from the agent's own.
## If it is empty, keep away from this node.
@export var group := &""


func _init() -> void:
	cost_name = &"distance"


func _get_configuration_warnings() -> PackedStringArray:
	var found := SafeCosts.warnings(self)
	if group.is_empty() and SafeCosts.is_beside_controller(self):
		found.append(
			"It moves with the agent, so it always fires. Set Group, or move it under the danger."
		)
	return found


func make_meter(body: Node) -> RefCounted:
	return SafeDistanceMeter.new(self, body)
