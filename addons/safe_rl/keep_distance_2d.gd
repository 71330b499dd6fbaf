@tool
@icon("icons/keep_distance_2d.svg")
class_name SafeKeepDistance2D
extends SafeCost2D
## Charges for each tick that an agent's body is too near this node, or any member of a group.
##
## Distances are from origin to origin.

const SafeDistanceBatch := preload("costs/meters/distance_batch_2d.gd")
const SafeDistanceMeter := preload("costs/meters/distance.gd")

## The minimum distance. A tick at a smaller distance is charged.
@export_range(0.0, 1000.0, 0.01, "or_greater", "suffix:px") var distance := 100.0:
	set(value):
		distance = value
		settings_changed.emit()
## The distance is measured to this group's nodes in the arena, except the agent's own. If it is
## empty, the distance is measured to this node.
@export var group := &"":
	set(value):
		group = value
		settings_changed.emit()


func _init() -> void:
	cost_name = &"distance"


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := SafeCostWarnings.get_warnings(self)
	if group.is_empty() and SafeCostWarnings.has_sibling_controller(self):
		warnings.append(
			"It is always within range of its own agent. Set Group, or reparent it to the hazard."
		)
	return warnings


func create_meter(body: Node) -> RefCounted:
	return SafeDistanceMeter.new(SafeDistanceBatch, self, body)
