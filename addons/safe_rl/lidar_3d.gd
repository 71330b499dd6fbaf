@tool
@icon("icons/lidar_3d.svg")
class_name SafeLidar3D
extends Node3D
## Senses how near things are in each direction on the ground, in the agent's own frame.
##
## Put it under the agent's body, and return [method sense] from [code]get_obs()[/code].
## Bin 0 looks along its -z axis, and the rest go clockwise, seen from above.

const SafeRings := preload("core/rings.gd")

## Each group gets a ring of bins, which senses its nodes' origins in this arena.
## Hazard zones are in [code]safe_hazards[/code].
@export var groups: Array[StringName] = [&"safe_hazards"]
## If set, bin 0 looks at the nearest node of this group, such as the goal. One manoeuvre then
## serves every heading, which is much quicker to learn. Turn actions with [method to_world].
@export var facing_group := &""
## If any are set, one more ring casts rays at bodies and areas on these layers. It suits walls
## and long shapes, and is slower. Hazard zones are on layer 32.
@export_flags_3d_physics var ray_mask := 0
## Directions in each ring.
@export_range(2, 64, 1, "or_greater") var bins := 16
## Things further away read as 0.
@export_range(0.01, 50.0, 0.01, "or_greater", "suffix:m") var reach := 4.0

## The distance to the node that it faced at the last [method sense], or 0 if there was none.
var facing_distance := 0.0

var _rings := SafeRings.new()
var _heading := Vector2.RIGHT


func _get_configuration_warnings() -> PackedStringArray:
	if groups.is_empty() and ray_mask == 0:
		return ["It senses nothing. Add a group to Groups, or a layer to Ray Mask."]
	return []


## Each ring in turn. A bin is 1 for something at the sensor, and falls to 0 at [member reach].
func sense() -> PackedFloat32Array:
	var here := global_position
	var origin := Vector2(here.x, here.z)
	var to_faced := Vector2.ZERO
	if facing_group:
		to_faced = SafeRings.nearest(_places(facing_group), origin)
	facing_distance = to_faced.length()
	_heading = (
		to_faced / facing_distance
		if to_faced
		else -Vector2(global_basis.z.x, global_basis.z.z).normalized()
	)
	var to_frame := Transform2D(_heading, -_heading.orthogonal(), origin).inverse()
	var readings := PackedFloat32Array()
	for group in groups:
		readings.append_array(SafeRings.of_points(to_frame * _places(group), bins, reach))
	for bin in bins if ray_mask else 0:
		readings.append(_cast(here, to_world(Vector2.from_angle(TAU * bin / bins) * reach)))
	return readings


## A direction in the last [method sense]'s frame, where x is bin 0's, as one in the world.
func to_world(direction: Vector2) -> Vector3:
	var flat := _heading * direction.x - _heading.orthogonal() * direction.y
	return Vector3(flat.x, 0.0, flat.y)


## The inverse of [method to_world], to observe a velocity in the same frame.
func from_world(direction: Vector3) -> Vector2:
	var flat := Vector2(direction.x, direction.z)
	return Vector2(_heading.dot(flat), _heading.cross(flat))


func _places(group: StringName) -> PackedVector2Array:
	var places := PackedVector2Array()
	for node: Node3D in _rings.members(self, group):
		var at := node.global_position
		places.append(Vector2(at.x, at.z))
	return places


func _cast(from: Vector3, ray: Vector3) -> float:
	var query := PhysicsRayQueryParameters3D.create(
		from, from + ray, ray_mask, _rings.own_body(self)
	)
	query.collide_with_areas = true
	query.hit_from_inside = true
	var hit := get_world_3d().direct_space_state.intersect_ray(query)
	return SafeRings.closeness(from.distance_to(hit["position"]), reach) if hit else 0.0
