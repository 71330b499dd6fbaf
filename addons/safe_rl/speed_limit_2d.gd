@tool
@icon("icons/speed_limit_2d.svg")
class_name SafeSpeedLimit2D
extends SafeCost2D
## Charges for each tick that an agent's body is faster than a limit, everywhere or near this node.
##
## A rigid body's speed is its own. Any other's is how far it moved in the tick, so a teleport
## in mid-episode counts as speeding.

const SafeSpeedMeter := preload("costs/meters/speed_2d.gd")

## Pixels a second.
@export_range(0.0, 1000.0, 0.01, "or_greater", "suffix:px/s") var limit := 200.0
## The limit applies this near to this node. 0 is everywhere.
@export_range(0.0, 1000.0, 0.01, "or_greater", "suffix:px") var radius := 0.0
## Charge for the pixels travelled beyond what the limit allows, instead of for each tick.
@export var by_excess := false


func _init() -> void:
	cost_name = &"speed"


func _get_configuration_warnings() -> PackedStringArray:
	return SafeCosts.warnings(self)


func make_meter(body: Node) -> RefCounted:
	return SafeSpeedMeter.new(self, body)
