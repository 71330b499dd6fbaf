extends RefCounted
## The configuration warnings that all cost nodes share.


static func get_warnings(node: Node) -> PackedStringArray:
	var warnings := PackedStringArray()
	if String(node.cost_name).strip_edges().is_empty():
		warnings.append("Set Cost Name, and give that name a budget on the SafeSync.")
	if node.amount <= 0.0:
		warnings.append("Amount is %s, so no cost is charged. Set Amount above 0." % node.amount)
	return warnings


static func has_sibling_controller(node: Node) -> bool:
	return node.get_parent().get_children().any(
		func(sibling: Node) -> bool: return sibling.has_method("get_action_space")
	)
