extends RefCounted
## Predicts whether an Area is about to emit a signal. It reports an overlap one tick after the
## physics space has it.

const MAX_OVERLAPS := 1024
const SIGNALS: Array[StringName] = [
	&"area_entered",
	&"area_exited",
	&"area_shape_entered",
	&"area_shape_exited",
	&"body_entered",
	&"body_exited",
	&"body_shape_entered",
	&"body_shape_exited",
]


static func has_listener(area: Node) -> bool:
	return SIGNALS.any(area.has_connections)


## Whether [param area]'s reported overlaps differ from those in the physics space. For an area
## outside [param branch], only the objects inside [param branch] are compared.
static func is_stale(area: Node, branch: Node) -> bool:
	var scope: Node = area.get_tree().root if _contains(branch, area) else branch
	var reported := {}
	for node: Node in area.get_overlapping_bodies() + area.get_overlapping_areas():
		if _contains(scope, node):
			reported[node] = true
	var actual := {}
	for hit in _query_overlaps(area):
		var node := hit["collider"] as Node
		if node and _contains(scope, node) and node.get(&"monitorable") != false:
			actual[node] = true
	return reported != actual


static func _contains(branch: Node, node: Node) -> bool:
	return branch == node or branch.is_ancestor_of(node)


static func _query_overlaps(area: Node) -> Array[Dictionary]:
	var is_2d := area is Area2D
	var space: Object = (area.get_world_2d() if is_2d else area.get_world_3d()).direct_space_state
	var query: RefCounted = ClassDB.instantiate(
		"PhysicsShapeQueryParameters2D" if is_2d else "PhysicsShapeQueryParameters3D"
	)
	query.collide_with_areas = true
	query.collision_mask = area.collision_mask
	query.exclude = [area.get_rid()] as Array[RID]
	var hits: Array[Dictionary] = []
	for owner_id: int in area.get_shape_owners():
		if area.is_shape_owner_disabled(owner_id):
			continue
		query.transform = area.global_transform * area.shape_owner_get_transform(owner_id)
		for index: int in area.shape_owner_get_shape_count(owner_id):
			query.shape = area.shape_owner_get_shape(owner_id, index)
			hits.append_array(space.intersect_shape(query, MAX_OVERLAPS))
	return hits
