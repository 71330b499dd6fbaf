extends RefCounted
## Selects the nodes that a 2D or 3D lidar senses.

const SafeArenas := preload("../physics/arenas.gd")
const SafeBodies := preload("../physics/bodies.gd")
const SafeNeighbourQuery := preload("neighbour_query.gd")

## The tiled arena of the lidar, or null.
var arena: Node

var _body: Node
var _is_collision_object: bool
var _queries: Dictionary[StringName, SafeNeighbourQuery] = {}


## Returns the offset from [param origin] to the nearest of [param points], or zero if it is empty.
static func find_nearest_offset(points: PackedVector2Array, origin: Vector2) -> Vector2:
	var offset := Vector2.INF
	for point in points:
		if origin.distance_squared_to(point) < offset.length_squared():
			offset = point - origin
	return offset if points else Vector2.ZERO


func _init(lidar: Node) -> void:
	_body = SafeBodies.find_body(lidar)
	_is_collision_object = SafeBodies.is_collision_object(_body)
	arena = SafeArenas.find_tiled_arena(lidar)


## Returns the members of [param group] in the lidar's arena, except its own agent's.
func find_members(group: StringName) -> Array:
	if group not in _queries:
		_queries[group] = SafeNeighbourQuery.new(group, _body)
	return _queries[group].find_neighbours()


## Adds [param ray], a RayCast node, to [param lidar]. It casts only on demand, on the world's axes.
func attach_ray(lidar: Node, ray: Node) -> void:
	ray.enabled = false
	ray.visible = false
	ray.top_level = true
	ray.exclude_parent = false
	ray.collide_with_areas = true
	ray.hit_from_inside = true
	lidar.add_child(ray, false, Node.INTERNAL_MODE_BACK)
	ray.transform = Transform2D.IDENTITY if ray is Node2D else Transform3D.IDENTITY


## Makes [param ray] ignore the lidar's own body, and nothing else. Each cast copies the exceptions,
## so the body is one only if it is on the ray's layers.
func reset_exceptions(ray: Node) -> void:
	ray.clear_exceptions()
	if _is_collision_object and _body.collision_layer & ray.collision_mask:
		ray.add_exception_rid(_body.get_rid())


## Casts [param ray] again while it hits another arena. Returns true if it then has a hit.
func skip_foreign_hits(ray: Node) -> bool:
	while ray.is_colliding() and SafeArenas.is_foreign(ray.get_collider(), arena):
		ray.add_exception_rid(ray.get_collider_rid())
		ray.force_raycast_update()
	reset_exceptions(ray)
	return ray.is_colliding()
