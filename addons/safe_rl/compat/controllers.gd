extends RefCounted
## Finds the controllers of this addon and of the godot-rl plugin, and maps each to an agent.

const SafeAgent := preload("../agents/agent.gd")
const SafePluginAgent := preload("plugin_agent.gd")

const PLUGIN_GROUP := &"AGENT"
## The plugin's ControlModes.INHERIT_FROM_SYNC and ControlModes.TRAINING.
const TRAINED_CONTROL_MODES: Array[int] = [0, 2]

static var _plugin_node_count := 0


## Call on each tick, because a plugin controller does not announce that it has been spawned.
static func detect_new_controllers(tree: SceneTree) -> void:
	var node_count := tree.get_node_count_in_group(PLUGIN_GROUP)
	if node_count != _plugin_node_count:
		_plugin_node_count = node_count
		SafeAgent.controllers_changed = true


static func find_controllers(tree: SceneTree) -> Array[Node]:
	var plugin_nodes := tree.get_nodes_in_group(PLUGIN_GROUP)
	return tree.get_nodes_in_group(SafeAgent.GROUP) + plugin_nodes.filter(_is_plugin_controller)


static func is_controller(node: Node) -> bool:
	return node.is_in_group(SafeAgent.GROUP) or _is_plugin_controller(node)


## Returns [param controller]'s own agent, or a new adapter if it is a plugin controller.
static func resolve_agent(controller: Node) -> SafeAgent:
	if controller.is_in_group(SafeAgent.GROUP):
		return controller.safe_agent
	return SafePluginAgent.new(controller)


static func _is_plugin_controller(node: Node) -> bool:
	return (
		node.is_in_group(PLUGIN_GROUP)
		and "needs_reset" in node
		and "n_steps" in node
		and ("control_mode" not in node or node.control_mode in TRAINED_CONTROL_MODES)
	)
