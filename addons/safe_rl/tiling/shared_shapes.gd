extends RefCounted
## Reports a script that changes a shape resource which several arenas share. The change would
## apply to all of them, so an agent's costs would depend on the other agents.

const SafeArenas := preload("../physics/arenas.gd")
const SafeErrorLog := preload("../agents/error_log.gd")

var _tiler: Node
## By each shape's instance id: the instance id of the first arena that used it.
var _first_arena_ids: Dictionary[int, int] = {}
## By each shared shape's instance id: a hash of its dimensions.
var _hashes: Dictionary[int, int] = {}
var _changed_ids: Dictionary[int, bool] = {}
var _is_in_setup := true


func _init(tiler: Node) -> void:
	_tiler = tiler
	tiler.get_tree().node_added.connect(_on_node_added)


## Watches the shapes that the arenas have now. Those of nodes added later are watched as well.
func watch_shapes() -> void:
	for type: String in ["CollisionShape2D", "CollisionShape3D"]:
		_tiler.find_children("*", type, true, false).map(_on_node_added)


## Until this call a shape may change once, because every arena may assign it the same size.
func end_setup() -> void:
	_is_in_setup = false


func _on_node_added(node: Node) -> void:
	if not (node is CollisionShape2D or node is CollisionShape3D) or node.shape == null:
		return
	var id: int = node.shape.get_instance_id()
	if id in _hashes or not (is_instance_valid(_tiler) and _tiler.is_ancestor_of(node)):
		return
	var arena := SafeArenas.find_tiled_arena(node)
	# A shape that one node created for itself would stay in the table after the node is freed.
	if arena == null or not (_is_in_setup or node.shape.resource_path):
		return
	if _first_arena_ids.get_or_add(id, arena.get_instance_id()) != arena.get_instance_id():
		_hashes[id] = _hash_shape(node.shape)
		node.shape.changed.connect(_on_shape_changed.bind(id, arena.get_path_to(node)))


func _on_shape_changed(id: int, path: NodePath) -> void:
	var shape_hash := _hash_shape(instance_from_id(id))
	if shape_hash == _hashes[id]:
		return
	_hashes[id] = shape_hash
	if id in _changed_ids or not _is_in_setup:
		(
			SafeErrorLog
			. report_error(
				(
					(
						"A script changed the %s of %s, which all arenas share. Turn on Resource > Local to "
						+ "Scene for that shape, or assign shape.duplicate() to the node in _ready()."
					)
					% [instance_from_id(id).get_class(), path]
				)
			)
		)
	_changed_ids[id] = true


static func _hash_shape(shape: Resource) -> int:
	var server: Object = PhysicsServer2D if shape is Shape2D else PhysicsServer3D
	return hash(server.shape_get_data(shape.get_rid()))
