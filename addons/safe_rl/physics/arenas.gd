extends RefCounted
## Finds the arena of an agent: the stationary node that defines its local coordinates.

const SafeBodies := preload("bodies.gd")

const TILER_GROUP := &"safe_rl_tilers"
## The arena index of the agents that share the scene itself.
const SHARED_INDEX := 0
const INDEX_META := &"safe_rl_arena_index"

static var _next_index := SHARED_INDEX + 1


## Returns the tiled scene that contains [param controller]. Without one, returns [param branch] if
## that is an ancestor of the agent's body, and otherwise null.
static func find_arena(controller: Node, branch: Node) -> Node:
	var body := SafeBodies.find_body(controller)
	var node := controller
	while node.get_parent():
		if node != body and node.get_parent().is_in_group(TILER_GROUP):
			return node
		node = node.get_parent()
	# Without a collision object, the controller's parent is taken to be the moving node.
	var moving_node := controller.get_parent() if body == controller else body
	return branch if branch.is_ancestor_of(moving_node) else null


## Returns the tiler's child that contains [param node], or null. A child that is itself a moving
## body is no arena: such agents share the world around the tiler.
static func find_tiled_arena(node: Node) -> Node:
	while node.get_parent():
		if node.get_parent().is_in_group(TILER_GROUP) and not SafeBodies.is_movable(node):
			return node
		node = node.get_parent()
	return null


## Returns a number that is the same for the agents that share a world. That world is a tiled arena,
## or else the outermost instanced scene around the agent's body that does not contain [param sync].
static func find_arena_index(controller: Node, sync: Node) -> int:
	var arena := find_tiled_arena(controller)
	var node := null if arena else SafeBodies.find_body(controller).get_parent()
	while node and not node.is_ancestor_of(sync):
		if node.scene_file_path:
			arena = node
		node = node.get_parent()
	return _get_arena_index(arena) if arena else SHARED_INDEX


## Returns the index of each tiled arena, also of those that have no agent.
static func list_tiled_indexes(tree: SceneTree) -> PackedInt32Array:
	var indexes := PackedInt32Array()
	for tiler in tree.get_nodes_in_group(TILER_GROUP):
		for child in tiler.get_children():
			if find_tiled_arena(child) == child:
				indexes.append(_get_arena_index(child))
	return indexes


## Whether [param object] is in a tiled arena other than [param arena]. A node outside every arena
## is shared by all of them.
static func is_foreign(object: Object, arena: Node) -> bool:
	return (
		arena != null
		and object is Node
		and not arena.is_ancestor_of(object)
		and find_tiled_arena(object) not in [null, arena]
	)


static func _get_arena_index(arena: Node) -> int:
	if not arena.has_meta(INDEX_META):
		arena.set_meta(INDEX_META, _next_index)
		_next_index += 1
	return arena.get_meta(INDEX_META)
