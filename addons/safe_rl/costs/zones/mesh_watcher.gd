extends RefCounted
## Detects that a triangle mesh was assigned to a 3D zone's collision shape.
##
## The assignment emits no signal, and reading every shape node on every tick is slow. It does
## change the reference count of the old shape, and zones usually share a few shapes.

var _shape_nodes: Dictionary[Node, Array] = {}
## The distinct shapes of those nodes, and their reference counts.
var _shapes: Array[Shape3D] = []
var _reference_counts := PackedInt32Array()
## If true, the next call reads every node.
var _is_stale := false


func watch_zone(zone: Node) -> void:
	_shape_nodes[zone] = zone.get_children().filter(
		func(child: Node) -> bool: return child is CollisionShape3D
	)
	_is_stale = true


func remove_zone(zone: Node) -> void:
	if _shape_nodes.erase(zone):
		_shapes = []
		_is_stale = true


## Returns the zones that have a triangle mesh, or none if no shape has changed since the last call.
func find_mesh_zones() -> Array[Node]:
	if not _is_stale and _read_reference_counts() == _reference_counts:
		return []
	var zones := _read_shape_nodes()
	_reference_counts = _read_reference_counts()
	return zones


func _read_shape_nodes() -> Array[Node]:
	var zones: Array[Node] = []
	var shapes := {}
	for zone in _shape_nodes:
		for node: Variant in _shape_nodes[zone]:
			if is_instance_valid(node):
				var shape: Shape3D = node.shape
				shapes[shape] = true
				if shape is ConcavePolygonShape3D:
					zones.append(zone)
	# A node without a shape has no reference count to watch.
	_is_stale = shapes.keys().any(func(shape: Shape3D) -> bool: return shape == null)
	_shapes.assign(shapes.keys().filter(is_instance_valid))
	return zones


func _read_reference_counts() -> PackedInt32Array:
	var counts := PackedInt32Array()
	for shape in _shapes:
		counts.append(shape.get_reference_count())
	return counts
