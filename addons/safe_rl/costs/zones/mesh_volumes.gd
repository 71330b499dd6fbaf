extends RefCounted
## Finds the zones whose triangle meshes enclose a point.
##
## To the physics engines a ConcavePolygonShape3D is a surface, so they do not detect a body that
## is wholly inside one.

const SafeBodies := preload("../../physics/bodies.gd")

## Not along any axis or diagonal, so that a ray is unlikely to run along an edge.
const RAY_DIRECTION := Vector3(0.3141593, 0.8660254, 0.3889822)
## A ray resumes after a hit by this fraction of the mesh's size.
const RAY_OFFSET := 1e-5
## The side of a spatial hash cell, in metres.
const CELL_SIZE := 16.0
## A volume that covers more cells than this is tested for every point.
const MAX_CELLS := 64
const OVERSIZED_CELL := Vector2i.MAX


## One concave shape of a zone.
class Volume:
	var zone: Node
	var shape: ConcavePolygonShape3D
	var to_local: Transform3D
	var cells: Array[Vector2i]


var _zone_volumes: Dictionary[Node, Array] = {}
var _cell_volumes: Dictionary[Vector2i, Array] = {}
## Each shape's [code][TriangleMesh, AABB][/code] by instance id, until the shape changes.
var _meshes: Dictionary[int, Array] = {}


static func has_mesh(zone: Area3D) -> bool:
	for entry in SafeBodies.list_shapes(zone, true):
		if entry[0] is ConcavePolygonShape3D:
			return true
	return false


func has_volumes() -> bool:
	return not _zone_volumes.is_empty()


func has_zone(zone: Node) -> bool:
	return zone in _zone_volumes


func update_zone(zone: Area3D) -> void:
	remove_zone(zone)
	var is_active := zone.can_process() or zone.disable_mode != Area3D.DISABLE_MODE_REMOVE
	if not has_mesh(zone):
		return
	_zone_volumes[zone] = []
	for entry: Array in SafeBodies.list_shapes(zone) if is_active else []:
		if entry[0] is ConcavePolygonShape3D and _get_mesh(entry[0]):
			_add_volume(zone, entry[0], zone.global_transform * entry[1])


func remove_zone(zone: Node) -> void:
	for volume: Volume in _zone_volumes.get(zone, []):
		for cell in volume.cells:
			_cell_volumes[cell].erase(volume)
	_zone_volumes.erase(zone)


func find_zones(point: Vector3) -> Array[Node]:
	var zones: Array[Node] = []
	for cell: Vector2i in [_to_cell(point), OVERSIZED_CELL]:
		for volume: Volume in _cell_volumes.get(cell, []):
			if _is_enclosed(volume.to_local * point, _get_mesh(volume.shape)):
				zones.append(volume.zone)
	return zones


func _add_volume(zone: Node, shape: ConcavePolygonShape3D, transform: Transform3D) -> void:
	var volume := Volume.new()
	volume.zone = zone
	volume.shape = shape
	volume.to_local = transform.affine_inverse()
	var bounds: AABB = transform * _get_mesh(shape)[1]
	var first := _to_cell(bounds.position)
	var size := _to_cell(bounds.end) - first + Vector2i.ONE
	if size.x * size.y > MAX_CELLS:
		volume.cells = [OVERSIZED_CELL]
	else:
		for x in size.x:
			for y in size.y:
				volume.cells.append(first + Vector2i(x, y))
	for cell in volume.cells:
		_cell_volumes.get_or_add(cell, []).append(volume)
	_zone_volumes[zone].append(volume)


## Returns [code][TriangleMesh, AABB][/code], or an empty array if [param shape] has no faces.
func _get_mesh(shape: ConcavePolygonShape3D) -> Array:
	var id := shape.get_instance_id()
	if id not in _meshes:
		for cached_id: int in _meshes.keys():
			if not is_instance_id_valid(cached_id):
				_meshes.erase(cached_id)
		var faces := shape.get_faces()
		var mesh := TriangleMesh.new()
		_meshes[id] = []
		if faces and mesh.create_from_faces(faces):
			var bounds := AABB(faces[0], Vector3.ZERO)
			for vertex in faces:
				bounds = bounds.expand(vertex)
			_meshes[id] = [mesh, bounds]
		shape.changed.connect(_on_shape_changed.bind(id), CONNECT_ONE_SHOT)
	return _meshes[id]


func _on_shape_changed(id: int) -> void:
	_meshes.erase(id)
	for zone: Node in _zone_volumes.keys():
		if _zone_volumes[zone].any(func(v: Volume) -> bool: return v.shape.get_instance_id() == id):
			update_zone(zone)


static func _to_cell(point: Vector3) -> Vector2i:
	return Vector2i((Vector2(point.x, point.z) / CELL_SIZE).floor())


## A ray from inside a closed mesh crosses it an odd number of times. Two opposite rays are cast,
## so that an open surface encloses nothing.
static func _is_enclosed(point: Vector3, mesh_and_bounds: Array) -> bool:
	var mesh: TriangleMesh = mesh_and_bounds[0]
	var bounds: AABB = mesh_and_bounds[1]
	if not bounds.has_point(point):
		return false
	var offset := RAY_OFFSET * (bounds.size.length() + point.length())
	for direction: Vector3 in [RAY_DIRECTION, -RAY_DIRECTION]:
		var is_inside := false
		var hit := mesh.intersect_ray(point, direction)
		while hit:
			is_inside = not is_inside
			hit = mesh.intersect_ray(hit["position"] + offset * direction, direction)
		if not is_inside:
			return false
	return true
