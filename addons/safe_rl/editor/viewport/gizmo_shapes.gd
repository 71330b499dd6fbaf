extends RefCounted
## The gizmo of each lidar and cost node, as line segments in the 2D plane or on the 3D ground.

const SafeBodies := preload("../../physics/bodies.gd")
const SafeSceneScan := preload("../scene_scan.gd")

const LIDAR_COLOR := Color(0.2, 0.7, 1.0)
const COST_COLOR := Color(1.0, 0.45, 0.2)
const CIRCLE_SEGMENTS := 64


## Line segments around the origin of one node, in world units.
class Shape:
	var anchor: Node
	## Pairs of end points.
	var segments: PackedVector2Array
	var caption: String

	func _init(anchor_node: Node, end_points: PackedVector2Array, text: String) -> void:
		anchor = anchor_node
		segments = end_points
		caption = text


static func is_lidar(node: Node) -> bool:
	return node is SafeLidar2D or node is SafeLidar3D


static func is_cost_node(node: Node) -> bool:
	return (
		node is SafeCost2D
		or node is SafeCost3D
		or node is SafeHazardZone2D
		or node is SafeHazardZone3D
	)


static func get_color(node: Node) -> Color:
	return LIDAR_COLOR if is_lidar(node) else COST_COLOR


static func list_shapes(node: Node) -> Array[Shape]:
	var unit := "px" if node is Node2D else "m"
	if is_lidar(node):
		var caption := "%d bins, to %s %s" % [node.bins, _format_number(node.reach), unit]
		return [Shape.new(node, _create_lidar_segments(node), caption)]
	if not is_cost_node(node):
		return []
	var anchors: Array[Node] = [node]
	var segments := PackedVector2Array()
	var condition := "inside"
	if node is SafeKeepDistance2D or node is SafeKeepDistance3D:
		segments = _create_circle(node.distance)
		condition = "within %s %s" % [_format_number(node.distance), unit]
		if node.group:
			anchors = _list_members(node, node.group)
	elif node is SafeSpeedLimit2D or node is SafeSpeedLimit3D:
		segments = _create_circle(node.radius)
		condition = "above %s %s/s" % [_format_number(node.limit), unit]
	elif node is SafeContactCost2D or node is SafeContactCost3D:
		condition = "on contact"
	var shapes: Array[Shape] = []
	for anchor in anchors:
		shapes.append(Shape.new(anchor, segments, "%s: %s" % [node.cost_name, condition]))
	return shapes


static func _create_lidar_segments(lidar: Node) -> PackedVector2Array:
	var heading := _get_heading(lidar)
	var segments := _create_circle(lidar.reach)
	for bin: int in lidar.bins:
		# Bin 0 is longer, to show the lidar's forward direction.
		var length: float = lidar.reach * (1.0 if bin else 1.15)
		segments.append_array([Vector2.ZERO, heading.rotated(TAU * bin / lidar.bins) * length])
	return segments


static func _get_heading(lidar: Node) -> Vector2:
	var nearest_offset := Vector2.INF
	for member in _list_members(lidar, lidar.facing_group):
		var offset := _to_plane(member.global_position - lidar.global_position)
		if offset and offset.length() < nearest_offset.length():
			nearest_offset = offset
	if nearest_offset.is_finite():
		return nearest_offset.normalized()
	var forward: Variant = lidar.global_transform.x if lidar is Node2D else -lidar.global_basis.z
	return _to_plane(forward).normalized()


## Returns the edited scene's members of [param group], except those of [param node]'s own body.
static func _list_members(node: Node, group: StringName) -> Array[Node]:
	var body := SafeBodies.find_body(node)
	return SafeSceneScan.list_nodes(node.get_tree().edited_scene_root).filter(
		func(member: Node) -> bool:
			return (
				member.is_in_group(group)
				and member.is_class("Node2D" if node is Node2D else "Node3D")
				and not (member == body or body.is_ancestor_of(member))
			)
	)


static func _create_circle(radius: float) -> PackedVector2Array:
	var segments := PackedVector2Array()
	for index in CIRCLE_SEGMENTS if radius > 0.0 else 0:
		for end in [index, index + 1]:
			segments.append(Vector2.from_angle(TAU * end / CIRCLE_SEGMENTS) * radius)
	return segments


static func _to_plane(vector: Variant) -> Vector2:
	return vector if vector is Vector2 else Vector2(vector.x, vector.z)


static func _format_number(value: float) -> String:
	return String.num(value, 2).trim_suffix(".0")
