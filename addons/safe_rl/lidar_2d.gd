@tool
@icon("icons/lidar_2d.svg")
class_name SafeLidar2D
extends Node2D
## Senses the proximity of objects in each direction, in the agent's own frame.
##
## Put it under the agent's body, and return [method sense] from [code]get_obs()[/code].
## Bin 0 points along its +x axis, and the rest go clockwise.

const SafeLidarBinning := preload("sensors/lidar_binning.gd")
const SafeLidarTargets := preload("sensors/lidar_targets.gd")
const SafeSetupChecks := preload("costs/setup_checks.gd")
const SafeZoneLayer := preload("costs/zones/layer.gd")
const SafeZoneRegistry := preload("costs/zones/registry.gd")

## Each group has one ring of bins, which senses the origins of its nodes in this arena. Hazard
## zones are in [code]safe_hazards[/code].
@export var groups: Array[StringName] = [&"safe_hazards"]
## If set, bin 0 points at the nearest node of this group, such as the goal. Observations are then
## rotation invariant, which speeds up learning. Convert actions with [method to_world].
@export var facing_group := &""
## If any are set, one more ring casts rays at bodies and areas on these layers. It suits walls
## and long shapes, and is slower. Hazard zones are on layer 32.
@export_flags_2d_physics var ray_mask := 0
## The number of angular bins in each ring.
@export_range(2, 64, 1, "or_greater") var bins := 16
## The maximum range. Anything beyond it reads as 0.
@export_range(0.01, 2000.0, 0.01, "or_greater", "suffix:px") var reach := 400.0

## The distance to the [member facing_group] node at the last [method sense], or 0 without one.
var facing_distance := 0.0

var _targets: SafeLidarTargets
## A node reports a hit in half the time of intersect_ray(), which allocates a dictionary.
var _ray: RayCast2D
var _heading := Vector2.RIGHT


func _notification(what: int) -> void:
	if what == NOTIFICATION_EXIT_TREE:
		_targets = null


func _get_configuration_warnings() -> PackedStringArray:
	if groups.is_empty() and ray_mask == 0:
		return ["Groups and Ray Mask are both empty. Add a group or a layer."]
	return []


## Returns the rings, concatenated. A bin is 1 at distance 0, and falls to 0 at [member reach].
func sense() -> PackedFloat32Array:
	if _targets == null:
		_targets = SafeLidarTargets.new(self)
	var origin := global_position
	var facing_offset := Vector2.ZERO
	if facing_group:
		var positions := _get_member_positions(facing_group)
		if positions.is_empty():
			SafeSetupChecks.require_group(self, "Facing Group", facing_group)
		facing_offset = SafeLidarTargets.find_nearest_offset(positions, origin)
	facing_distance = facing_offset.length()
	_heading = facing_offset / facing_distance if facing_offset else global_transform.x.normalized()
	var world_to_sensor := Transform2D(_heading, -_heading.orthogonal(), origin).inverse()
	var readings := PackedFloat32Array()
	for group in groups:
		SafeLidarBinning.append_ring(
			readings, world_to_sensor * _get_member_positions(group), bins, reach
		)
	if ray_mask:
		_append_ray_ring(readings, origin)
	return readings


## Converts [param direction] from the last [method sense]'s frame (x is bin 0) to world space.
func to_world(direction: Vector2) -> Vector2:
	return _heading * direction.x - _heading.orthogonal() * direction.y


## The inverse of [method to_world], to observe a velocity in the same frame.
func from_world(direction: Vector2) -> Vector2:
	return Vector2(_heading.dot(direction), _heading.cross(direction))


func _get_member_positions(group: StringName) -> PackedVector2Array:
	var positions := PackedVector2Array()
	for node: Node2D in _targets.find_members(group):
		positions.append(node.get_global_position())
	return positions


func _append_ray_ring(readings: PackedFloat32Array, from: Vector2) -> void:
	if _ray == null:
		_ray = RayCast2D.new()
		_targets.attach_ray(self, _ray)
	if ray_mask & SafeZoneLayer.LAYER:
		SafeZoneRegistry.update_distant_cells()
	var arena := _targets.arena
	var forward := to_world(Vector2(reach, 0.0))
	var right := to_world(Vector2(0.0, reach))
	_ray.set_collision_mask(ray_mask)
	_ray.set_position(from)
	_targets.reset_exceptions(_ray)
	var offset := readings.size()
	readings.resize(offset + bins)
	for bin in bins:
		var angle := TAU * bin / bins
		_ray.set_target_position(forward * cos(angle) + right * sin(angle))
		_ray.force_raycast_update()
		if _ray.is_colliding():
			var collider := _ray.get_collider() as Node
			if (
				arena == null
				or collider == null
				or arena.is_ancestor_of(collider)
				or _targets.skip_foreign_hits(_ray)
			):
				var distance := from.distance_to(_ray.get_collision_point())
				readings[offset + bin] = SafeLidarBinning.compute_proximity(distance, reach)
