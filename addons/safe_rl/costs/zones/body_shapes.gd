extends RefCounted
## The collision shapes of an agent's body, and a sphere that bounds them.

## Emitted when the bounds have been computed again, or have become stale.
signal changed

const SafeBodies := preload("../../physics/bodies.gd")
const SafeBounds := preload("../../physics/bounds.gd")
const SafeSweep := preload("../../physics/sweep.gd")

## The radius of an agent that has no collision shape.
const POINT_RADIUS := 0.001

## The body, or the controller if the body has no shapes.
var moving_node: Node
## The bounding sphere: its radius before scaling, and its local centre.
var bounds_radius := 0.0
var bounds_centre: Variant
var is_stale := true
## Whether the body is a physics body with one convex shape, which the next three describe.
var has_one_shape := false
var shape_rid: RID
var shape_transform: Variant
var shape_owner_id := 0

var _body: Node
var _controller: Node
var _point_shape: Resource
## The body's shapes when the bounds were computed, as [code][shape, local transform][/code].
var _shapes: Array[Array] = []


func _init(controller: Node, body: Node) -> void:
	_controller = controller
	_body = body
	_point_shape = SafeBodies.create_sphere(controller, POINT_RADIUS)


## Computes the bounds again if a shape has changed.
func refresh_bounds() -> void:
	if is_stale or _list_all_shapes() != _shapes:
		update_bounds()


func update_bounds() -> void:
	is_stale = false
	for entry in _shapes:
		if entry[0].changed.is_connected(_invalidate_bounds):
			entry[0].changed.disconnect(_invalidate_bounds)
	_shapes = _list_all_shapes()
	var boxes: Array[AABB] = []
	for entry in _shapes:
		boxes.append(SafeBounds.compute_shape_bounds(entry[0], entry[1]))
		if not entry[0].changed.is_connected(_invalidate_bounds):
			entry[0].changed.connect(_invalidate_bounds)
	moving_node = _body if _shapes else _controller
	var only_shape: Resource = _shapes[0][0] if _shapes.size() == 1 else null
	has_one_shape = (
		only_shape != null
		and SafeSweep.can_cast(only_shape)
		and (_body is PhysicsBody2D or _body is PhysicsBody3D)
	)
	if has_one_shape:
		var server: Object = PhysicsServer2D if _body is Node2D else PhysicsServer3D
		shape_rid = server.body_get_shape(_body.get_rid(), 0)
		shape_transform = server.body_get_shape_transform(_body.get_rid(), 0)
		shape_owner_id = _body.shape_find_owner(0)
	var bounds := SafeBounds.merge_bounds(boxes) if boxes else AABB().grow(POINT_RADIUS)
	var is_round := only_shape is SphereShape3D or only_shape is CircleShape2D
	bounds_centre = bounds.get_center()
	if _controller is Node2D:
		bounds_centre = Vector2(bounds_centre.x, bounds_centre.y)
	bounds_radius = (bounds.get_longest_axis_size() if is_round else bounds.size.length()) / 2.0
	bounds_radius += SafeBodies.get_contact_margin(_controller)
	changed.emit()


## Returns [code][shape, global transform][/code] for each of the body's enabled shapes.
func list_global_shapes() -> Array[Array]:
	var transform: Variant = moving_node.global_transform
	if _shapes.is_empty():
		return [[_point_shape, transform.orthonormalized()]]
	var shapes := SafeBodies.list_shapes(_body)
	for entry in shapes:
		entry[1] = transform * entry[1]
	return shapes


## Returns a box around everything that the body may touch where it now is.
func compute_global_bounds() -> AABB:
	var bounds := AABB(SafeBounds.to_vector_3d(moving_node.global_position), Vector3.ZERO)
	for entry in list_global_shapes():
		bounds = bounds.merge(SafeBounds.compute_shape_bounds(entry[0], entry[1]))
	return bounds.grow(SafeBodies.get_contact_margin(_controller))


func _list_all_shapes() -> Array[Array]:
	if SafeBodies.is_collision_object(_body):
		return SafeBodies.list_shapes(_body, true)
	return []


func _invalidate_bounds() -> void:
	is_stale = true
	changed.emit()
