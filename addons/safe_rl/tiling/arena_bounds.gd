extends RefCounted
## Measures an arena's level on the plane of the tiler's grid: x and y in 2D, and x and z in 3D.

const SafeBodies := preload("../physics/bodies.gd")
const SafeBounds := preload("../physics/bounds.gd")


static func to_plane(point: Variant) -> Vector2:
	return point if point is Vector2 else Vector2(point.x, point.z)


## Returns the transform from global space to the tiler's axes, with [param arena] at the origin.
static func get_arena_transform(arena: Node) -> Variant:
	return arena.get_parent().global_transform.affine_inverse().translated(-arena.position)


## Returns the rectangle that contains each of [param arenas], relative to that arena's position.
## Without [param include_areas], it covers only the static geometry that blocks bodies.
static func compute_bounds(arenas: Array[Node], include_areas: bool) -> Rect2:
	var boxes: Array[AABB] = []
	for arena in arenas:
		if arena is Node2D or arena is Node3D:
			_collect_boxes(arena, get_arena_transform(arena), include_areas, boxes)
	if boxes.is_empty():
		return Rect2()
	var bounds := SafeBounds.merge_bounds(boxes)
	if arenas[0] is Node2D:
		return SafeBounds.to_rect(bounds)
	return Rect2(to_plane(bounds.position), to_plane(bounds.size))


static func _collect_boxes(
	node: Node, to_arena: Variant, include_areas: bool, boxes: Array[AABB]
) -> void:
	var is_static := not (
		node is Area2D or node is Area3D or node is AnimatableBody2D or node is AnimatableBody3D
	)
	if SafeBodies.is_movable(node) or node is Viewport or not (is_static or include_areas):
		return
	if typeof(node.get(&"transform")) == typeof(to_arena) and node is not CanvasLayer:
		boxes.append_array(_list_boxes(node, to_arena * node.global_transform))
	for child in node.get_children(true):
		_collect_boxes(child, to_arena, include_areas, boxes)


static func _list_boxes(node: Node, transform: Variant) -> Array[AABB]:
	var boxes: Array[AABB] = []
	if SafeBodies.is_collision_object(node):
		for entry in SafeBodies.list_shapes(node):
			if not (entry[0] is WorldBoundaryShape2D or entry[0] is WorldBoundaryShape3D):
				boxes.append(SafeBounds.compute_shape_bounds(entry[0], transform * entry[1]))
	elif node is TileMapLayer and node.tile_set and node.tile_set.get_physics_layers_count() > 0:
		var cells: Rect2i = node.get_used_rect()
		var tile := Rect2(-node.tile_set.tile_size / 2.0, node.tile_set.tile_size)
		for weight: Vector2i in [Vector2i.ZERO, Vector2i.RIGHT, Vector2i.DOWN, Vector2i.ONE]:
			var corner := cells.position + weight * (cells.size - Vector2i.ONE).maxi(0)
			var to_cell: Transform2D = transform.translated_local(node.map_to_local(corner))
			boxes.append(SafeBounds.from_rect(to_cell * tile))
	elif node is GridMap:
		for cell: Vector3i in node.get_used_cells():
			var corner: Vector3 = node.map_to_local(cell) - node.cell_size / 2.0
			boxes.append(transform * AABB(corner, node.cell_size))
	elif node is CSGShape3D and node.is_root_shape() and node.use_collision:
		boxes.append(transform * node.get_aabb())
	return boxes
