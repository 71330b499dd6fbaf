extends RefCounted
## Lists the nodes of a subtree. A reset reads its arena many times, so each list is cached until
## the scene tree changes. A list includes the subtree's root, and the caller must not modify it.

## The cached values of each root, by key.
static var _caches: Dictionary[Node, Dictionary] = {}


static func list_nodes(root: Node) -> Array[Node]:
	var cache := _get_cache(root)
	if "Node" not in cache:
		cache["Node"] = _find_nodes(root, "Node")
	return cache["Node"]


## Returns the nodes of two native classes. [param type] is their name without "2D" or "3D".
static func list_nodes_of(root: Node, type: String) -> Array[Node]:
	var cache := _get_cache(root)
	if type not in cache:
		cache[type] = _find_nodes(root, type + "2D") + _find_nodes(root, type + "3D")
	return cache[type]


## Returns the nodes that have [param property], without internal nodes.
static func list_nodes_with(root: Node, property: StringName) -> Array[Node]:
	var cache := _get_cache(root)
	if property not in cache:
		var has_property := func(node: Node) -> bool: return property in node
		cache[property] = _list_external_nodes(root).filter(has_property)
	return cache[property]


## Returns a hash of the nodes' instance ids, without internal nodes.
static func hash_instance_ids(root: Node) -> int:
	var cache := _get_cache(root)
	if "instance_ids" not in cache:
		var get_id := func(node: Node) -> int: return node.get_instance_id()
		cache["instance_ids"] = hash(_list_external_nodes(root).map(get_id))
	return cache["instance_ids"]


static func _list_external_nodes(root: Node) -> Array[Node]:
	var cache := _get_cache(root)
	if "external_nodes" not in cache:
		var nodes: Array[Node] = [root]
		var index := 0
		while index < nodes.size():
			nodes.append_array(nodes[index].get_children())
			index += 1
		cache["external_nodes"] = nodes
	return cache["external_nodes"]


static func _find_nodes(root: Node, type: String) -> Array[Node]:
	var nodes := root.find_children("", type, true, false)
	if root.is_class(type):
		nodes.push_front(root)
	return nodes


static func _get_cache(root: Node) -> Dictionary:
	if root in _caches:
		return _caches[root]
	# No signal reports a change outside the tree.
	if not root.is_inside_tree():
		return {}
	if _caches.is_empty():
		root.get_tree().tree_changed.connect(_clear_caches, CONNECT_ONE_SHOT)
	_caches[root] = {}
	return _caches[root]


static func _clear_caches() -> void:
	_caches.clear()
