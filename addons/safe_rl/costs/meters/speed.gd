extends "meter.gd"

## Twice the relative rounding error of a 32-bit position.
const RELATIVE_TOLERANCE := 2.4e-7


## Measures a tick that ended [param origin_distance] from the world's origin.
func measure_excess(distance: float, allowed_distance: float, origin_distance: float) -> void:
	var excess := distance - allowed_distance
	# Far from the origin, rounding error alone would make a body at the limit exceed it.
	if excess > RELATIVE_TOLERANCE * (origin_distance + allowed_distance):
		violation_found.emit(cost_node, excess if cost_node.by_excess else 1.0)
