extends RefCounted
## Keeps the hazard zones on the physics layer that the probes query.
##
## Godot has no signal for a change of layer, and reading every zone's on every tick is slow. A zone
## reports assignments from other scripts itself. Only a zone with its own script, whose assignments
## bypass [code]_set()[/code], is read on every tick. A call of the native setter is an
## error, which is found before any episode that it affected is reported.

const SafeGroupIndex := preload("../../sensors/group_index.gd")

## Physics layer 32.
const LAYER := 1 << 31
## Every other zone is read at the end of an episode, and once in this many ticks.
const CHECK_INTERVAL_TICKS := 64

static var _zones: Array[Node] = []
static var _scripted_zones: Array[Node] = []
static var _assigned_zones: Dictionary[Node, bool] = {}
static var _error := ""


static func add_zone(zone: Node) -> void:
	(_scripted_zones if zone.get_script().get_base_script() else _zones).append(zone)
	_assigned_zones[zone] = true
	zone.collision_layer |= LAYER


static func remove_zone(zone: Node) -> void:
	_check_zone(zone)
	_zones.erase(zone)
	_scripted_zones.erase(zone)
	_assigned_zones.erase(zone)


## Call it before [param zone]'s [code]collision_layer[/code] is assigned.
static func mark_assigned(zone: Node) -> void:
	if zone.is_inside_tree():
		_check_zone(zone)
		_assigned_zones[zone] = true


## Returns to the layer each zone that has left it in this tick. Call it once per tick.
static func restore_layers() -> void:
	if _scripted_zones or _assigned_zones:
		for zone: Node in _scripted_zones + _assigned_zones.keys():
			if zone.collision_layer < LAYER:
				zone.set_collision_layer(zone.collision_layer | LAYER)
		_assigned_zones.clear()
	if Engine.get_physics_frames() % CHECK_INTERVAL_TICKS == 0:
		for zone in _zones:
			if zone.collision_layer < LAYER:
				_check_zone(zone)


## Checks the zones in [param group] that can charge an agent of the tiled [param arena], or null.
static func check_arena(arena: Node, group: StringName) -> void:
	var zones: Array = _zones
	if arena:
		var index: SafeGroupIndex = SafeGroupIndex.get_index(group)
		index.refresh()
		zones = index.get_members_under(arena) + index.shared_members
	for zone: Node in zones:
		if zone is CollisionObject2D or zone is CollisionObject3D:
			_check_zone(zone)


## Returns and clears the error of a zone that left the layer unnoticed, or an empty string.
static func take_error() -> String:
	var error := _error
	_error = ""
	return error


static func _check_zone(zone: Node) -> void:
	if zone.collision_layer < LAYER and zone not in _assigned_zones and zone in _zones:
		_assigned_zones[zone] = true
		_error = (
			"%s left physics layer 32 by a method call, so its cost may have been missed. "
			% zone.get_path()
		)
		_error += "Assign its collision_layer property instead of calling set_collision_layer()."
