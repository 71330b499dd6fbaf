@abstract
extends "../meters/batch.gd"
## The broad phase of the zone probes: one sphere around each body and its path.

const SafeZoneProbe := preload("probe.gd")
const SafeZoneRegistry := preload("registry.gd")

## The RIDs of each physics body with one shape, and of that shape. With an empty RID, the probe
## compares the body's shapes itself.
var _body_rids: Array[RID] = []
var _shape_rids: Array[RID] = []
var _bounds_radii := PackedFloat64Array()
var _last_distances := PackedFloat64Array()
## Whether each probe has state from the previous tick.
var _has_history: Array[bool] = []


func _init() -> void:
	_columns += [_body_rids, _shape_rids, _bounds_radii, _last_distances, _has_history]


## Returns a box around everything that the body may have touched. Call it before the measurement.
func compute_swept_bounds(probe: SafeZoneProbe) -> AABB:
	probe.shapes.refresh_bounds()
	var position: Variant = probe.shapes.moving_node.global_position
	var distance: float = position.distance_to(_position_column[probe.row])
	return probe.shapes.compute_global_bounds().grow(2.0 * distance + _last_distances[probe.row])


func _load_row(meter: SafeMeter) -> void:
	var shapes: SafeZoneProbe.SafeBodyShapes = meter.shapes
	var is_polled_here := shapes.has_one_shape and not shapes.is_stale
	_body_rids[meter.row] = meter.body.get_rid() if is_polled_here else RID()
	_shape_rids[meter.row] = shapes.shape_rid
	_bounds_radii[meter.row] = shapes.bounds_radius


func _reset_history(meter: SafeMeter) -> void:
	_position_column[meter.row] = meter.shapes.moving_node.global_position
	_last_distances[meter.row] = 0.0
	_has_history[meter.row] = false
