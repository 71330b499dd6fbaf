extends RefCounted
## Adds a signal before the [code]reset()[/code] of a godot-rl plugin controller.
##
## plugin_launcher.gd preloads this script: use none of the addon's class names here.

const SafeScriptExtension := preload("script_extension.gd")

const SIGNAL_NAME := &"safe_rl_resetting"
const OVERRIDES := """
signal safe_rl_resetting
func reset():
	safe_rl_resetting.emit()
	super()
"""


## Adds the signal if [param node] is a controller with a [code]step_cost[/code] variable, because
## its reset may zero the last tick's cost.
static func add_signal_for_step_cost(node: Node) -> void:
	if "step_cost" in node and "needs_reset" in node:
		add_reset_signal(node)


## Returns whether [param controller] now has the signal.
static func add_reset_signal(controller: Node) -> bool:
	# An inner class has no path by which to extend it.
	var has_path: bool = controller.get_script().resource_path.ends_with(".gd")
	if has_path and not controller.has_signal(SIGNAL_NAME):
		SafeScriptExtension.extend_script(controller, OVERRIDES)
	return controller.has_signal(SIGNAL_NAME)
