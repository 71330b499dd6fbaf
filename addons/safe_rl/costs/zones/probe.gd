extends "../meters/meter.gd"
## Finds the hazard zones that an agent's body is in, or has crossed, on the current tick.
##
## Area signals arrive two ticks late, so this queries the physics space. It is the narrow phase,
## which runs only when its batch's sphere meets a zone.

const SafeArenas := preload("../../physics/arenas.gd")
const SafeBodies := preload("../../physics/bodies.gd")
const SafeBodyShapes := preload("body_shapes.gd")
const SafeMotion := preload("../../physics/motion.gd")
const SafeSweep := preload("../../physics/sweep.gd")
const SafeZoneLayer := preload("layer.gd")
const SafeZoneMove := preload("move.gd")
const SafeZoneRegistry := preload("registry.gd")

## The number of zone shapes that one query returns. A full result is followed by another query.
const MAX_HITS := 8

var shapes: SafeBodyShapes
var space: Object

var _overlapped_zones: Array[Node] = []
## The zones on the line of the previous tick's jump. They are charged if the body continues at
## that speed, which shows that the jump was no teleport.
var _jumped_zones: Array[Node] = []
## Whether the previous tick's only finding was that the body's one shape overlaps one zone.
var _is_in_one_zone := false
var _controller: Node
var _arena: Node
var _query: RefCounted
## A query of the body's one shape.
var _shape_query: RefCounted
## A broad query that excludes the zone of [member _is_in_one_zone].
var _other_zones_query: RefCounted
var _is_character: bool
## The registry's tick count when the episode began.
var _start_tick := 0
## The registry's tick count when the body's shapes last changed.
var _shape_change_tick := 0


## Makes [param query] detect the hazard zones, and returns it.
static func configure_query(query: RefCounted) -> RefCounted:
	query.collide_with_areas = true
	query.collide_with_bodies = false
	query.collision_mask = SafeZoneLayer.LAYER
	return query


func _init(batch: GDScript, controller: Node, measured_body: Node) -> void:
	super(batch, null, measured_body)
	_controller = controller
	_is_character = SafeBodies.is_character(body)
	_arena = SafeArenas.find_tiled_arena(controller)
	space = SafeBodies.get_space_state(controller)
	_query = configure_query(SafeBodies.create_shape_query(controller))
	_shape_query = configure_query(SafeBodies.create_shape_query(controller))
	_other_zones_query = configure_query(SafeBodies.create_shape_query(controller))
	_other_zones_query.shape = SafeBodies.create_sphere(controller, 1.0)
	shapes = SafeBodyShapes.new(controller, body)
	shapes.changed.connect(_on_shapes_changed)


func begin_episode() -> void:
	shapes.update_bounds()
	_start_tick = SafeZoneRegistry.tick_count
	_jumped_zones = []
	_overlapped_zones = []


## Charges the zone that the body was in, if it still is and [param sphere] meets no other. Returns
## whether it did. This allocates no dictionary.
func measure_same_zone(transform: Variant, sphere: Variant) -> bool:
	if not _is_in_one_zone:
		return false
	_other_zones_query.transform = sphere
	_shape_query.transform = transform * shapes.shape_transform
	if (
		space.intersect_shape(_other_zones_query, 1)
		or not space.collide_shape(_shape_query, 1)
		or body.is_shape_owner_disabled(shapes.shape_owner_id)
	):
		return false
	violation_found.emit(_overlapped_zones[0], 1.0)
	return true


## [param hits] is the result of [param broad_query]. The body is at [param transform]. It was at
## [param start] on the previous tick, in which it moved [param last_distance]. Returns whether the
## next tick needs this call even without a hit.
func measure_hits(
	hits: Array, broad_query: RefCounted, transform: Variant, start: Variant, last_distance: float
) -> bool:
	var zones: Array[Node]
	if shapes.has_one_shape and _try_update_overlaps(hits, transform, start, last_distance):
		zones = _overlapped_zones
	else:
		zones = _resolve_zones(hits, broad_query, start, last_distance)
	for zone in zones:
		violation_found.emit(zone, 1.0)
	return not (_overlapped_zones.is_empty() and _jumped_zones.is_empty())


func _on_shapes_changed() -> void:
	_shape_change_tick = SafeZoneRegistry.tick_count
	_is_in_one_zone = false
	if shapes.has_one_shape:
		_shape_query.shape_rid = shapes.shape_rid
	_emit_changed()


func _set_overlapped_zones(zones: Array[Node]) -> void:
	_overlapped_zones = zones
	_is_in_one_zone = shapes.has_one_shape and zones.size() == 1 and _jumped_zones.is_empty()
	if _is_in_one_zone:
		_other_zones_query.exclude = [zones[0].get_rid()]


## The narrow phase for the body's one shape. Returns false and changes nothing if its motion may
## have crossed a zone.
func _try_update_overlaps(
	hits: Array, transform: Variant, start: Variant, last_distance: float
) -> bool:
	if (
		SafeZoneRegistry.mesh_volumes.has_volumes()
		or hits.size() == MAX_HITS
		or _jumped_zones
		or SafeZoneRegistry.solid_zones
		or body.is_shape_owner_disabled(shapes.shape_owner_id)
	):
		return false
	_shape_query.transform = transform * shapes.shape_transform
	var zones: Array[Node] = []
	for hit: Dictionary in space.intersect_shape(_shape_query, MAX_HITS) if hits else hits:
		var zone := hit["collider"] as Node
		if zone and zone not in zones and (zone in _overlapped_zones or _is_own_zone(zone)):
			zones.append(zone)
	for hit: Dictionary in hits:
		var zone := hit["collider"] as Node
		if zone not in zones and zone not in _overlapped_zones:
			if not _is_motion_clear(start - transform.origin, last_distance):
				return false
			break
	if zones or _overlapped_zones:
		_set_overlapped_zones(zones)
	return true


func _is_motion_clear(motion: Variant, last_distance: float) -> bool:
	var detour := absf(motion.length() - last_distance)
	if SafeZoneRegistry.max_travel > 0.0 or detour > shapes.bounds_radius:
		return false
	if _is_character and detour > 0.01 * motion.length() and body.get_slide_collision_count():
		return false
	return not (motion and SafeSweep.is_motion_blocked(space, _shape_query, motion))


## The narrow phase for any body. Returns the zones to charge, without duplicates.
func _resolve_zones(
	hits: Array, broad_query: RefCounted, start: Variant, last_distance: float
) -> Array[Node]:
	var candidates := _collect_areas(broad_query, hits)
	# The engines ignore a triangle when the query's centre is behind it.
	candidates.merge(_find_enclosing_zones(broad_query.transform.origin))
	var global_shapes: Array[Array] = []
	if candidates or SafeZoneRegistry.mesh_volumes.has_volumes() or _overlapped_zones:
		global_shapes = shapes.list_global_shapes()
	var overlapped := _find_overlapped_zones(candidates, global_shapes)
	var zones: Array[Node] = overlapped.duplicate()
	var end: Variant = shapes.moving_node.global_position
	if _jumped_zones and SafeMotion.MAX_SPEED_RATIO * start.distance_to(end) >= last_distance:
		for zone: Variant in _jumped_zones:
			if is_instance_valid(zone) and zone not in zones:
				zones.append(zone)
	_jumped_zones = []
	for zone: Node in candidates:
		if zone in zones or zone in _overlapped_zones or not _is_own_zone(zone):
			continue
		_query.exclude = _list_other_rids(candidates, zone)
		var path := SafeMotion.find_path(
			shapes.moving_node, start, end, maxf(last_distance, shapes.bounds_radius)
		)
		if path and _is_zone_crossed(zone, global_shapes, path, end):
			zones.append(zone)
		elif (
			not path and SafeSweep.is_path_blocked(space, _query, global_shapes, [start, end], end)
		):
			_jumped_zones.append(zone)
		_query.exclude = []
	_set_overlapped_zones(overlapped)
	return zones


func _find_overlapped_zones(candidates: Dictionary, global_shapes: Array[Array]) -> Array[Node]:
	var zones := {}
	for entry in global_shapes if candidates else []:
		_query.shape = entry[0]
		_query.transform = entry[1]
		zones.merge(_collect_areas(_query, space.intersect_shape(_query, MAX_HITS)))
		if SafeZoneRegistry.solid_zones:
			_add_touched_zones(candidates, zones)
	for entry in global_shapes:
		zones.merge(_find_enclosing_zones(entry[1].origin))
	var overlapped: Array[Node] = []
	for zone: Node in zones:
		if _is_own_zone(zone):
			overlapped.append(zone)
	return overlapped


## Returns the RID of each zone that has a closed mesh around [param point].
func _find_enclosing_zones(point: Variant) -> Dictionary:
	var zones := {}
	if point is Vector3 and SafeZoneRegistry.mesh_volumes.has_volumes():
		for zone in SafeZoneRegistry.mesh_volumes.find_zones(point):
			if zone.get_world_3d() == _controller.get_world_3d():
				zones[zone] = zone.get_rid()
	return zones


## Adds the solid zones that the query's shape touches. A body cannot overlap what blocks it.
func _add_touched_zones(candidates: Dictionary, zones: Dictionary) -> void:
	_query.margin = SafeBodies.get_contact_margin(_controller)
	for zone: Node in candidates:
		if zone in SafeZoneRegistry.solid_zones and zone not in zones:
			_query.exclude = _list_other_rids(candidates, zone)
			if space.get_rest_info(_query):
				zones[zone] = true
	_query.margin = 0.0
	_query.exclude = []


## Returns the RID of each area among [param hits], and repeats [param query] if the result is full.
func _collect_areas(query: RefCounted, hits: Array) -> Dictionary:
	var areas := {}
	var rids: Array[RID] = []
	while true:
		for hit: Dictionary in hits:
			rids.append(hit["rid"])
			if hit["collider"] is Node:
				areas[hit["collider"]] = hit["rid"]
		if hits.size() < MAX_HITS:
			break
		query.exclude = rids
		hits = space.intersect_shape(query, MAX_HITS)
	if rids.size() >= MAX_HITS:
		query.exclude = []
	return areas


## Whether [param area] is a zone that applies to this agent.
func _is_own_zone(area: Node) -> bool:
	return area in SafeZoneRegistry.zones and not SafeArenas.is_foreign(area, _arena)


## Whether [param global_shapes], which are placed for the position [param end], met [param zone]
## along [param path]. The zone may have moved in the same tick.
func _is_zone_crossed(zone: Node, global_shapes: Array[Array], path: Array, end: Variant) -> bool:
	var move: SafeZoneMove = SafeZoneRegistry.moves.get(zone)
	var episode_tick := SafeZoneRegistry.tick_count - _start_tick
	# A zone's move on an episode's first tick may include its reset, unless it is as fast as usual.
	if move == null or not (move.is_continuous and (episode_tick > 1 or move.is_steady)):
		if SafeSweep.is_path_blocked(space, _query, global_shapes, path, end):
			return true
	elif (
		SafeSweep
		. is_passing_through(
			space,
			_query,
			global_shapes,
			move.list_relative_poses(path[0] - end, path[-1] - end),
			# A new shape may start inside a zone that the previous one was outside.
			episode_tick > 1 and _shape_change_tick == SafeZoneRegistry.tick_count
		)
	):
		return true
	if move and move.confirmed_move and episode_tick > (1 if move.is_steady else 2):
		var poses := move.list_confirmed_poses(path[0] - end)
		return SafeSweep.is_passing_through(space, _query, global_shapes, poses)
	return false


## Returns the RIDs of everything that the broad phase found, except [param zone].
static func _list_other_rids(candidates: Dictionary, zone: Node) -> Array[RID]:
	var rids: Array[RID] = []
	for other: Node in candidates:
		if other != zone:
			rids.append(candidates[other])
	return rids
