extends RefCounted
## Finds the addon's nodes in an edited scene, where a user's scripts do not run.

const ADD_COST_PATTERN := r"""(?m)^[^#\n]*\b(?:add_cost|AddCost)\(\s*&?["']([^"'\n]+)["']\s*,"""


## Returns [param root] and its descendants, which include the preview of each tiler's arena.
static func list_nodes(root: Node) -> Array[Node]:
	var nodes: Array[Node] = []
	if root:
		nodes.append(root)
		nodes.append_array(root.find_children("*", "", true, false))
	return nodes


static func is_safe_sync(node: Node) -> bool:
	return "budgets" in node and "settle_ticks" in node


## Whether [param node] is a SafeSync, or the godot-rl plugin's Sync.
static func is_sync(node: Node) -> bool:
	return is_safe_sync(node) or "speed_up" in node


static func is_controller(node: Node) -> bool:
	return node.has_method("get_action_space")


## Returns the names that the cost nodes and the scripts in [param sync]'s scene charge, sorted.
static func find_cost_names(sync: Node) -> Array[String]:
	var names: Dictionary[String, bool] = {}
	var scripts: Dictionary[Script, bool] = {}
	for node in list_nodes(sync.owner if sync.owner else sync):
		if "cost_name" in node and "ends_episode" in node:
			names[str(node.get(&"cost_name"))] = true
		for script in list_user_scripts(node):
			scripts[script] = true
	var add_cost_call := RegEx.create_from_string(ADD_COST_PATTERN)
	for script in scripts:
		if "func filter_action(" in script.source_code:
			names["intervention"] = true
		for call_match in add_cost_call.search_all(script.source_code):
			names[call_match.get_string(1)] = true
	names.erase("")
	names.sort()
	return names.keys()


## Returns [param node]'s script and its base scripts, except those of the addon.
static func list_user_scripts(node: Node) -> Array[Script]:
	var scripts: Array[Script] = []
	var script: Script = node.get_script()
	while script and not script.resource_path.begins_with("res://addons/safe_rl/"):
		scripts.append(script)
		script = script.get_base_script()
	return scripts
