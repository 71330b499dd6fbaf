extends RefCounted
## Shows the arena of a tiler that has no child. The preview is an internal node without an owner,
## so it is neither listed nor saved.

const PREVIEW_META := &"_safe_rl_preview"


## Updates the preview after the notification [param what], in the editor only.
static func notify_tiler(tiler: Node, what: int) -> void:
	# The arena scene may have been edited while another scene's tab was open.
	if what == Node.NOTIFICATION_ENTER_TREE:
		queue_update(tiler)
	elif what == Node.NOTIFICATION_CHILD_ORDER_CHANGED and Engine.is_editor_hint():
		_update_preview.call_deferred(tiler.get_instance_id(), false)


## Replaces the preview once the tree is no longer being modified, in the editor only.
static func queue_update(tiler: Node) -> void:
	if Engine.is_editor_hint():
		_update_preview.call_deferred(tiler.get_instance_id(), true)


static func _update_preview(tiler_id: int, is_outdated: bool) -> void:
	var tiler := instance_from_id(tiler_id) as Node
	if tiler == null or not tiler.is_inside_tree():
		return
	var is_needed: bool = tiler.arena and tiler.get_child_count() == 0 and not _is_recursive(tiler)
	for child in tiler.get_children(true):
		if child.has_meta(PREVIEW_META):
			if is_needed and not is_outdated:
				return
			tiler.remove_child(child)
			child.queue_free()
	if is_needed:
		var preview: Node = tiler.arena.instantiate()
		preview.set_meta(PREVIEW_META, true)
		tiler.add_child(preview, false, Node.INTERNAL_MODE_BACK)


static func _is_recursive(tiler: Node) -> bool:
	var node := tiler
	while node and node.scene_file_path != tiler.arena.resource_path:
		node = node.get_parent()
	return node != null
