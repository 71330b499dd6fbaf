extends RefCounted
## Finds the members of a group that share an arena with a body, and caches them until the group
## changes.
##
## Under a tiler, they are those in the body's arena and those outside every arena. Otherwise the
## arena is the body's nearest ancestor that contains a member.

const SafeArenas := preload("../physics/arenas.gd")
const SafeGroupIndex := preload("group_index.gd")

var _body: Node
var _index: SafeGroupIndex
var _version := -1
var _neighbours := []
## An arena that has a copy beside it. It stays the arena when its last member is gone.
var _copied_arena: Node


func _init(group: StringName, body: Node) -> void:
	_body = body
	_index = SafeGroupIndex.get_index(group)


## Returns the members in the body's arena, except the body and its descendants.
func find_neighbours() -> Array:
	_index.refresh()
	if _version != _index.version:
		_version = _index.version
		_neighbours = _find_arena_members()
		for own_member: Node in _index.get_members_under(_body):
			_neighbours.erase(own_member)
	return _neighbours


func _find_arena_members() -> Array:
	var arena := SafeArenas.find_tiled_arena(_body)
	if arena:
		return _index.get_members_under(arena) + _index.shared_members
	if not is_instance_valid(_copied_arena):
		var own_count := _index.get_members_under(_body).size()
		arena = _body
		while arena and _index.get_members_under(arena).size() == own_count:
			arena = arena.get_parent()
		if arena == null or not _has_copy(arena):
			return _index.get_members_under(arena).duplicate()
		_copied_arena = arena
	return _index.get_members_under(_copied_arena).duplicate()


## Whether a sibling of [param node] is an instance of the same scene or script.
static func _has_copy(node: Node) -> bool:
	if node.get_parent() == null or not (node.scene_file_path or node.get_script()):
		return false
	for sibling in node.get_parent().get_children():
		if (
			sibling != node
			and sibling.scene_file_path == node.scene_file_path
			and sibling.get_script() == node.get_script()
		):
			return true
	return false
