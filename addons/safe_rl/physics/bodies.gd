extends RefCounted
## Finds an agent's body and its collision shapes, in 2D and 3D.

## Two shapes touch within this distance, in pixels and in metres. It is slightly more than a
## character body's safe margin.
const CONTACT_MARGIN_2D := 0.5
const CONTACT_MARGIN_3D := 0.005


## Returns the nearest collision object at or above [param node], or [param node] if there is none.
## An area without shapes is skipped if another collision object is above it.
static func find_body(node: Node) -> Node:
	var body := node
	var ancestor := node
	while ancestor:
		if is_collision_object(ancestor):
			body = ancestor
			if not (body is Area2D or body is Area3D) or not body.get_shape_owners().is_empty():
				break
		ancestor = ancestor.get_parent()
	return body


static func is_collision_object(node: Object) -> bool:
	return node is CollisionObject2D or node is CollisionObject3D


static func is_rigid(body: Node) -> bool:
	return body is RigidBody2D or body is RigidBody3D


static func is_character(body: Node) -> bool:
	return body is CharacterBody2D or body is CharacterBody3D


static func is_movable(body: Node) -> bool:
	return is_rigid(body) or is_character(body)


static func get_contact_margin(body: Node) -> float:
	return CONTACT_MARGIN_2D if body is Node2D else CONTACT_MARGIN_3D


## Returns [code][shape, local transform][/code] for each of [param body]'s current shapes.
static func list_shapes(body: Node, include_disabled := false) -> Array[Array]:
	var shapes: Array[Array] = []
	for owner_id: int in body.get_shape_owners():
		if include_disabled or not body.is_shape_owner_disabled(owner_id):
			var transform: Variant = body.shape_owner_get_transform(owner_id)
			for index: int in body.shape_owner_get_shape_count(owner_id):
				shapes.append([body.shape_owner_get_shape(owner_id, index), transform])
	return shapes


static func get_space_state(node: Node) -> Object:
	return (node.get_world_2d() if node is Node2D else node.get_world_3d()).direct_space_state


static func create_shape_query(node: Node) -> RefCounted:
	if node is Node2D:
		return PhysicsShapeQueryParameters2D.new()
	return PhysicsShapeQueryParameters3D.new()


## Returns a circle or a sphere, to suit [param node].
static func create_sphere(node: Node, radius: float) -> Resource:
	var shape: Resource = CircleShape2D.new() if node is Node2D else SphereShape3D.new()
	shape.radius = radius
	return shape
