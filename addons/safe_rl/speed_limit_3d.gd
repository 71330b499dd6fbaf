@tool
@icon("icons/speed_limit_3d.svg")
class_name SafeSpeedLimit3D
extends SafeCost3D
## Charges for each tick that an agent's body is faster than a limit, everywhere or near this node.
##
## A rigid body's speed is its linear velocity. Any other body's is its displacement in the tick, so
## a teleport in mid-episode counts as a violation.

const SafeSpeedBatch := preload("costs/meters/speed_batch_3d.gd")
const SafeSpeedMeter := preload("costs/meters/speed.gd")

## In metres per second.
@export_range(0.0, 20.0, 0.01, "or_greater", "suffix:m/s") var limit := 2.0:
	set(value):
		limit = value
		settings_changed.emit()
## The limit applies within this distance of this node. With 0, it applies everywhere.
@export_range(0.0, 20.0, 0.01, "or_greater", "suffix:m") var radius := 0.0:
	set(value):
		radius = value
		settings_changed.emit()
## Charge for the metres travelled beyond what the limit allows, instead of for each tick.
@export var by_excess := false


func _init() -> void:
	cost_name = &"speed"


func _get_configuration_warnings() -> PackedStringArray:
	return SafeCostWarnings.get_warnings(self)


func create_meter(body: Node) -> RefCounted:
	return SafeSpeedMeter.new(SafeSpeedBatch, self, body)
