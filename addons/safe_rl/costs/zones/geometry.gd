extends RefCounted
## Gives a hazard zone the shapes of the TileMapLayer, GridMap and CSG nodes under it.

const SafeCellWatcher := preload("cell_watcher.gd")
const SafeSourceShapes := preload("source_shapes.gd")

## Whether a source has collisions of its own, so that a body may touch it and not overlap it.
var is_solid := false

var _zone: Node
var _sources: Array[Node] = []
## The shape owner of each generated [code][shape, local transform][/code].
var _owner_ids: Dictionary[Array, int] = {}
var _shape_nodes: Array[Node] = []
var _state := []
var _cell_watchers: Array[SafeCellWatcher] = []


static func is_source(node: Node) -> bool:
	return node is TileMapLayer or node is GridMap or node is CSGShape3D


func _init(zone: Node) -> void:
	_zone = zone


func has_sources() -> bool:
	return not _sources.is_empty()


## Whether anything that [method update_shapes] read has changed. In a large map, an edit far from
## the agents is found later. [param find_monitors] returns a zone's agents' cost monitors.
func has_changed(find_monitors: Callable) -> bool:
	if _read_state() != _state:
		return true
	for watcher in _cell_watchers:
		if watcher.has_changed_near(find_monitors.call(_zone)):
			return true
	return false


## Whether any cell has been edited, however far from the agents.
func has_edited_cells() -> bool:
	for watcher in _cell_watchers:
		if watcher.has_changed():
			return true
	return false


func update_shapes() -> void:
	_shape_nodes = _zone.get_children().filter(_is_shape_node)
	_sources = []
	_find_sources(_zone)
	is_solid = _sources.any(SafeSourceShapes.is_solid)
	var entries: Dictionary[Array, Node] = {}
	_cell_watchers = []
	for source in _sources:
		if source is not CSGShape3D:
			_cell_watchers.append(SafeCellWatcher.new(source))
		var to_zone: Variant = _zone.global_transform.affine_inverse() * source.global_transform
		for entry in SafeSourceShapes.list_shapes(source):
			entries[[entry[0], to_zone * entry[1]]] = source
	_set_shapes(entries)
	_state = _read_state()


func remove_shapes() -> void:
	_set_shapes({})


func _set_shapes(entries: Dictionary[Array, Node]) -> void:
	for entry: Array in _owner_ids.keys():
		if entry not in entries:
			_zone.remove_shape_owner(_owner_ids[entry])
			_owner_ids.erase(entry)
	for entry in entries:
		if entry not in _owner_ids:
			_owner_ids[entry] = _zone.create_shape_owner(entries[entry])
			_zone.shape_owner_set_transform(_owner_ids[entry], entry[1])
			_zone.shape_owner_add_shape(_owner_ids[entry], entry[0])
	if entries:
		# Godot Physics adds new shapes to its broad phase at the next step, or when the area moves.
		var server: Object = PhysicsServer2D if _zone is Node2D else PhysicsServer3D
		server.area_set_transform(_zone.get_rid(), _zone.global_transform)


func _find_sources(parent: Node) -> void:
	# The deprecated TileMap node holds its layers as internal children.
	for child in parent.get_children(true):
		if child is CSGShape3D:
			# Beside a collision shape, a CSG node is the zone's visual.
			if child.is_root_shape() and _shape_nodes.is_empty():
				_sources.append(child)
		elif is_source(child):
			_sources.append(child)
		if not (child is Area2D or child is Area3D):
			_find_sources(child)


func _read_state() -> Array:
	var state := [_zone.global_transform, _zone.can_process()]
	for node: Variant in _sources + _shape_nodes:
		if not (is_instance_valid(node) and _zone.is_ancestor_of(node)):
			return []
		state.append(node.global_transform)
		if is_source(node):
			state.append(SafeSourceShapes.read_state(node))
		else:
			state.append_array([node.disabled, node.get(&"shape")])
	return state


static func _is_shape_node(node: Node) -> bool:
	return (
		node is CollisionShape2D
		or node is CollisionPolygon2D
		or node is CollisionShape3D
		or node is CollisionPolygon3D
	)
