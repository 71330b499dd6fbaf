extends RefCounted
## Tracks the hazard zones in the tree: their motion and their geometry.

const SafeMeshVolumes := preload("mesh_volumes.gd")
const SafeMeshWatcher := preload("mesh_watcher.gd")
const SafeZoneGeometry := preload("geometry.gd")
const SafeZoneMove := preload("move.gd")

const GROUP := &"safe_hazards"
## [member max_travel] is rounded up to a power of this, so that it seldom changes.
const TRAVEL_BASE := 1.25

static var zones: Dictionary[Node, SafeZoneGeometry] = {}
## The zones made of geometry that blocks bodies.
static var solid_zones: Dictionary[Node, bool] = {}
## The move of each zone that moved in this tick.
static var moves: Dictionary[Node, SafeZoneMove] = {}
## An upper bound on how far any point of a zone moved in those moves, not counting teleports.
static var max_travel := 0.0
static var tick_count := 0
static var mesh_volumes := SafeMeshVolumes.new()

static var _unscanned_zones: Dictionary[Node, bool] = {}
static var _polled_zones: Dictionary[Node, bool] = {}
static var _moved_zones: Dictionary[Node, bool] = {}
static var _transforms: Dictionary[Node, Variant] = {}
static var _mesh_watcher := SafeMeshWatcher.new()
static var _distant_cells_tick := -1


static func add_zone(zone: Node) -> void:
	zone.add_to_group(GROUP)
	zones[zone] = SafeZoneGeometry.new(zone)
	_unscanned_zones[zone] = true
	_moved_zones[zone] = true
	if not zone.get_tree().node_added.is_connected(_on_node_added):
		zone.get_tree().node_added.connect(_on_node_added)


static func remove_zone(zone: Node) -> void:
	zones[zone].remove_shapes()
	mesh_volumes.remove_zone(zone)
	_mesh_watcher.remove_zone(zone)
	for table: Dictionary in [
		zones, solid_zones, moves, _unscanned_zones, _polled_zones, _moved_zones, _transforms
	]:
		table.erase(zone)


static func mark_moved(zone: Node) -> void:
	if zone in zones:
		_moved_zones[zone] = true


## Brings the zones' shapes up to date with the scene. [param find_monitors] returns the cost
## monitors of the agents that a zone can charge.
static func update_shapes(find_monitors: Callable) -> void:
	for zone in _polled_zones:
		if zones[zone].has_changed(find_monitors):
			_unscanned_zones[zone] = true
	scan_pending_zones()
	for zone in _mesh_watcher.find_mesh_zones():
		if not mesh_volumes.has_zone(zone):
			scan_zone(zone)


## Applies the edits of cells far from the agents too, for a ray. It acts once per tick.
static func update_distant_cells() -> void:
	if _distant_cells_tick != tick_count:
		_distant_cells_tick = tick_count
		for zone: Node in _polled_zones.keys():
			if zones[zone].has_edited_cells():
				scan_zone(zone)


static func scan_pending_zones() -> void:
	if _unscanned_zones.is_empty():
		return
	for zone: Node in _unscanned_zones.keys():
		scan_zone(zone)


## Rebuilds the shapes that [param zone] takes from its descendants, and its mesh volumes.
static func scan_zone(zone: Node) -> void:
	if zone not in zones:
		return
	_unscanned_zones.erase(zone)
	var geometry := zones[zone]
	geometry.update_shapes()
	if zone is Node3D:
		mesh_volumes.update_zone(zone)
		_mesh_watcher.watch_zone(zone)
	_set_membership(solid_zones, zone, geometry.is_solid)
	_set_membership(_polled_zones, zone, geometry.has_sources() or mesh_volumes.has_zone(zone))


## Updates [member moves]. Call it once per tick.
static func update_motion() -> void:
	tick_count += 1
	if _moved_zones.is_empty() and moves.is_empty():
		return
	var previous_moves := moves
	moves = {}
	max_travel = 0.0
	for zone in _moved_zones:
		var transform: Variant = zone.global_transform
		if _transforms.get(zone, transform) != transform:
			moves[zone] = SafeZoneMove.new(_transforms[zone], transform, previous_moves.get(zone))
			max_travel = maxf(max_travel, moves[zone].compute_travel(zone))
		_transforms[zone] = transform
	_moved_zones.clear()
	if max_travel > 0.0:
		max_travel = TRAVEL_BASE ** ceilf(log(max_travel) / log(TRAVEL_BASE))


static func _set_membership(table: Dictionary, zone: Node, is_member: bool) -> void:
	if is_member:
		table[zone] = true
	else:
		table.erase(zone)


static func _on_node_added(node: Node) -> void:
	if node is CollisionShape3D or SafeZoneGeometry.is_source(node):
		while node and node not in zones:
			node = node.get_parent()
		if node:
			_unscanned_zones[node] = true
