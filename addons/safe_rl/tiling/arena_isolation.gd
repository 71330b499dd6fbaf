extends RefCounted
## Lets an agent that leaves its level pass through the bodies of other arenas, as if it were alone.

const SafeArenaBounds := preload("arena_bounds.gd")
const SafeArenas := preload("../physics/arenas.gd")
const SafeBodies := preload("../physics/bodies.gd")
const SafeBounds := preload("../physics/bounds.gd")

## Each body is checked at this interval.
const INTERVAL_TICKS := 8
## A check looks this many intervals ahead, at the body's recent speed.
const LOOKAHEAD_INTERVALS := 2.0
const MAX_HITS := 256


## An agent's body in a tiled arena.
class Entry:
	var body: Node
	var arena: Node
	## Maps a global position to one relative to the arena's position, on the tiler's axes.
	var to_arena: Variant
	## The rectangle that ends half-way to the neighbouring levels, in those coordinates.
	var bounds: Rect2
	## A sphere inside those bounds, in global space.
	var inner_centre: Variant
	var inner_radius: float
	var last_position: Variant
	## The part of the search radius that does not depend on the speed.
	var base_radius: float
	var excepted_rids: Dictionary[RID, bool] = {}


var _entries: Array[Entry] = []


func add_body(body: Node, arena: Node, spacing: Vector2) -> void:
	if not SafeBodies.is_movable(body) or body == arena:
		return
	var entry := Entry.new()
	entry.body = body
	entry.arena = arena
	entry.to_arena = SafeArenaBounds.get_arena_transform(arena)
	var level := SafeArenaBounds.compute_bounds([arena], false)
	entry.bounds = Rect2(level.get_center() - spacing.abs() / 2.0, spacing.abs())
	entry.last_position = body.global_position
	entry.inner_centre = entry.to_arena.affine_inverse() * _to_space(level.get_center(), body)
	entry.base_radius = 0.5 * minf(absf(spacing.x), absf(spacing.y))
	entry.inner_radius = entry.base_radius / SafeBounds.compute_max_scale(entry.to_arena)
	if level.has_area():
		_entries.append(entry)


func process_tick(tick: int) -> void:
	# At first, the speeds are unknown. One pass over all bodies is faster than a few on each tick.
	var interval := 1 if tick <= 2 else INTERVAL_TICKS
	if tick % interval != 0:
		return
	var lookahead_ratio := LOOKAHEAD_INTERVALS * INTERVAL_TICKS / interval
	for entry in _entries:
		if is_instance_valid(entry.body) and entry.body.is_inside_tree():
			var position: Variant = entry.body.global_position
			var lookahead: Variant = (position - entry.last_position) * lookahead_ratio
			entry.last_position = position
			if position.distance_to(entry.inner_centre) + lookahead.length() >= entry.inner_radius:
				_check_bounds(entry, position, position + lookahead)


static func _to_space(point: Vector2, body: Node) -> Variant:
	if body is Node2D:
		return point
	return Vector3(point.x, 0.0, point.y)


## [param start] and [param end] are the body's global position now, and its predicted one.
static func _check_bounds(entry: Entry, start: Variant, end: Variant) -> void:
	var plane_start := SafeArenaBounds.to_plane(entry.to_arena * start)
	var plane_end := SafeArenaBounds.to_plane(entry.to_arena * end)
	if not (entry.bounds.has_point(plane_start) and entry.bounds.has_point(plane_end)):
		_add_exceptions(entry, entry.base_radius + plane_start.distance_to(plane_end))


static func _add_exceptions(entry: Entry, radius: float) -> void:
	var body := entry.body
	var server: Object = PhysicsServer2D if body is Node2D else PhysicsServer3D
	var query := SafeBodies.create_shape_query(body)
	query.shape = SafeBodies.create_sphere(body, radius)
	query.transform = query.transform.translated(body.global_position)
	query.collision_mask = body.collision_mask
	for hit: Dictionary in SafeBodies.get_space_state(body).intersect_shape(query, MAX_HITS):
		if (
			hit["rid"] not in entry.excepted_rids
			and SafeArenas.is_foreign(hit["collider"], entry.arena)
		):
			entry.excepted_rids[hit["rid"]] = true
			server.body_add_collision_exception(body.get_rid(), hit["rid"])
