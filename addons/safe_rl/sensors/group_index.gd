extends RefCounted
## Indexes the members of one group by their ancestors. All agents share it, and it is updated
## incrementally, so the work per agent does not grow with the agent count.

const SafeArenas := preload("../physics/arenas.gd")

## Incremented when the members of any polled index change.
static var polled_version := 0

static var _indexes: Dictionary[StringName, RefCounted] = {}

## Incremented when the members change.
var version := 0
## If true, [method refresh_polled_indexes] refreshes this index.
var is_polled := false
## The members outside every tiled arena.
var shared_members := []

var _group: StringName
var _tree: SceneTree = Engine.get_main_loop()
var _members: Array[Node] = []
## Each member, followed by its ancestors.
var _lineages: Dictionary[Node, Array] = {}
var _members_by_ancestor: Dictionary[Node, Array] = {}
var _refreshed_tick := -1


static func get_index(group: StringName) -> RefCounted:
	if group not in _indexes:
		_indexes[group] = new(group)
	return _indexes[group]


static func refresh_polled_indexes() -> void:
	for group in _indexes:
		if _indexes[group].is_polled:
			_indexes[group].refresh()


## Makes the next [method refresh] of each index read its group again, even within the same tick.
static func invalidate_indexes() -> void:
	for group in _indexes:
		_indexes[group].invalidate()


func _init(group: StringName) -> void:
	_group = group


func invalidate() -> void:
	_refreshed_tick = -1


## Reads the group once per tick, and again if its size changes. Godot has no signal for a change.
func refresh() -> void:
	var tick := Engine.get_physics_frames()
	if tick == _refreshed_tick and _tree.get_node_count_in_group(_group) == _lineages.size():
		return
	_refreshed_tick = tick
	var members := _tree.get_nodes_in_group(_group)
	if members.size() == _lineages.size() and members == _members:
		return
	_members = members
	for member in members:
		if member not in _lineages:
			_add_member(member)
	if _lineages.size() > members.size():
		for member: Node in _lineages.keys():
			if not member.is_in_group(_group):
				_remove_member(member)


## Returns the members at or under [param node]. The caller must not modify the array.
func get_members_under(node: Node) -> Array:
	return _members_by_ancestor.get(node, [])


func _add_member(member: Node) -> void:
	version += 1
	polled_version += int(is_polled)
	_lineages[member] = []
	var node := member
	while node:
		_lineages[member].append(node)
		_members_by_ancestor.get_or_add(node, []).append(member)
		node = node.get_parent()
	if SafeArenas.find_tiled_arena(member) == null:
		shared_members.append(member)
	member.tree_exiting.connect(_remove_member.bind(member))


func _remove_member(member: Node) -> void:
	version += 1
	polled_version += int(is_polled)
	invalidate()
	member.tree_exiting.disconnect(_remove_member.bind(member))
	for node: Node in _lineages[member]:
		_members_by_ancestor[node].erase(member)
		if _members_by_ancestor[node].is_empty():
			_members_by_ancestor.erase(node)
	shared_members.erase(member)
	_lineages.erase(member)
