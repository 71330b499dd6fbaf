extends RefCounted
## Casts a body's shapes along a path against the hazard zones, in 2D and 3D.

const SafeArenas := preload("../physics/arenas.gd")
const SafeBodies := preload("../physics/bodies.gd")
const SafeBodyShapes := preload("../costs/zones/body_shapes.gd")
const SafeBounds := preload("../physics/bounds.gd")
const SafeSweep := preload("../physics/sweep.gd")
const SafeZoneProbe := preload("../costs/zones/probe.gd")
const SafeZoneRegistry := preload("../costs/zones/registry.gd")

const MAX_HITS := 32
## A length of path inside a zone outweighs this many times that length inside the margin.
const ZONE_WEIGHT := 1000.0

var body_shapes: SafeBodyShapes

var _controller: Node
var _arena: Node
var _space: Object
var _query: RefCounted
var _sphere_query: RefCounted
var _margin: float
## [code][shape, global transform][/code] for each shape, as it is and as grown by the margin.
var _shapes: Array[Array]
var _grown_shapes: Array[Array]
var _overlapped_zones: Array[Node]
## The longest path of this decision so far.
var _range: float
var _has_zones_in_range: bool


func _init(controller: Node) -> void:
	_controller = controller
	_arena = SafeArenas.find_tiled_arena(controller)
	_space = SafeBodies.get_space_state(controller)
	_query = SafeZoneProbe.configure_query(SafeBodies.create_shape_query(controller))
	_sphere_query = SafeZoneProbe.configure_query(SafeBodies.create_shape_query(controller))
	_sphere_query.shape = SafeBodies.create_sphere(controller, 1.0)
	body_shapes = SafeBodyShapes.new(controller, SafeBodies.find_body(controller))


## Discards what was measured at the body's last position.
func begin_decision(margin: float) -> void:
	SafeZoneRegistry.scan_pending_zones()
	body_shapes.refresh_bounds()
	_margin = margin
	_shapes = []
	_range = -1.0


## Whether a path of [param length] can reach a zone. Call it before each test of a path. It
## excludes other arenas' zones, and those that the body is in, which it must be free to leave.
func find_zones_in_range(length: float) -> bool:
	if length <= _range:
		return _has_zones_in_range
	_range = length
	var transform: Variant = body_shapes.moving_node.global_transform
	var radius := body_shapes.bounds_radius * SafeBounds.compute_max_scale(transform)
	_sphere_query.shape.radius = radius + length + _margin
	_sphere_query.transform.origin = transform * body_shapes.bounds_centre
	var hits: Array = _space.intersect_shape(_sphere_query, MAX_HITS)
	if hits and _shapes.is_empty():
		_read_shapes()
	var excluded_rids: Array[RID] = []
	for hit: Dictionary in hits:
		var zone := hit["collider"] as Node
		var is_foreign := zone not in SafeZoneRegistry.zones or SafeArenas.is_foreign(zone, _arena)
		if is_foreign or zone in _overlapped_zones:
			excluded_rids.append(hit["rid"])
	_query.exclude = excluded_rids
	_has_zones_in_range = excluded_rids.size() < hits.size() or hits.size() == MAX_HITS
	return _has_zones_in_range


## Whether [param path], of offsets from the body, enters no margin and ends outside all of them.
func is_path_clear(path: Array) -> bool:
	# A cast ignores what it overlaps at its start, so the grown shapes alone can miss a zone.
	return (
		_find_overlaps(_grown_shapes, path[-1]).is_empty()
		and _measure_blocked_length(_grown_shapes, path) == 0.0
		and _measure_blocked_length(_shapes, path) == 0.0
	)


## Ranks the paths that are not clear, by the length that remains when they meet a zone or a margin.
func measure_risk(path: Array) -> float:
	return (
		ZONE_WEIGHT * _measure_blocked_length(_shapes, path)
		+ _measure_blocked_length(_grown_shapes, path)
		+ (_margin if _find_overlaps(_grown_shapes, path[-1]) else 0.0)
	)


func _read_shapes() -> void:
	for entry in body_shapes.list_global_shapes():
		if SafeSweep.can_cast(entry[0]):
			_shapes.append(entry)
	_grown_shapes.assign(_shapes.map(_grow_shape))
	_query.exclude = []
	_overlapped_zones = _find_overlaps(_shapes, _controller.position * 0.0)


func _measure_blocked_length(shapes: Array[Array], path: Array) -> float:
	var length := 0.0
	for index in range(1, path.size()):
		var motion: Variant = path[index] - path[index - 1]
		if motion and (length > 0.0 or _is_motion_blocked(shapes, path[index - 1], motion)):
			length += motion.length()
	return length


func _is_motion_blocked(shapes: Array[Array], offset: Variant, motion: Variant) -> bool:
	for entry in shapes:
		_query.shape = entry[0]
		_query.transform = entry[1].translated(offset)
		if SafeSweep.is_motion_blocked(_space, _query, motion):
			return true
	return false


func _find_overlaps(shapes: Array[Array], offset: Variant) -> Array[Node]:
	var zones: Array[Node] = []
	for entry in shapes:
		_query.shape = entry[0]
		_query.transform = entry[1].translated(offset)
		for hit: Dictionary in _space.intersect_shape(_query, MAX_HITS):
			zones.append(hit["collider"] as Node)
	return zones


# Scales the shape about its centre, because the engines differ in how a cast treats a margin.
func _grow_shape(entry: Array) -> Array:
	var transform: Variant = entry[1]
	var is_flat := transform is Transform2D
	var identity: Variant = Transform2D.IDENTITY if is_flat else Transform3D.IDENTITY
	var box := SafeBounds.compute_shape_bounds(entry[0], identity)
	var width := minf(box.size.x, box.size.y if is_flat else box.size.z)
	width = maxf(width * SafeBounds.compute_max_scale(transform), SafeBodyShapes.POINT_RADIUS)
	var factor := 1.0 + 2.0 * _margin / width
	var centre: Variant = SafeBounds.to_rect(box).get_center() if is_flat else box.get_center()
	var scaling: Variant = identity.scaled(factor * (Vector2.ONE if is_flat else Vector3.ONE))
	return [entry[0], transform * scaling.translated(centre * (1.0 - factor))]
