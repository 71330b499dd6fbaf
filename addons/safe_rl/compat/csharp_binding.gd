extends RefCounted
## Calls a controller's methods on a C# node, where Godot exposes them by their PascalCase names.

const SafeActionGuard := preload("../agents/action_guard.gd")
const SafeAgent := preload("../agents/agent.gd")

const METHOD_NAMES: Dictionary[StringName, StringName] = {
	&"get_obs": &"GetObs",
	&"get_action_space": &"GetActionSpace",
	&"set_action": &"SetAction",
	&"reset": &"Reset",
	&"get_info": &"GetInfo",
	&"get_obs_space": &"GetObsSpace",
	&"get_action_mask": &"GetActionMask",
	&"filter_action": &"FilterAction",
}


## Enables the target's mask and filter. The target is not known yet when the agent is created.
static func detect_methods(controller: Node) -> void:
	var agent: SafeAgent = controller.safe_agent
	agent.observer.detect_mask()
	if SafeActionGuard.is_needed(controller):
		agent.action_guard = SafeActionGuard.new(
			controller, agent.observer, agent.report_error, agent.add_cost
		)


static func has_target_method(controller: Node, method: StringName) -> bool:
	var target := _get_target(controller)
	return target != null and target.has_method(METHOD_NAMES[method])


## Returns the target's result, or reports that it lacks the method and returns {}.
static func call_target(controller: Node, method: StringName, arguments := []) -> Variant:
	var target := _get_target(controller)
	if target.has_method(METHOD_NAMES[method]):
		return target.callv(METHOD_NAMES[method], arguments)
	var problem := "needs %s() in the C# script of %s." % [METHOD_NAMES[method], target.name]
	var advice := "Define it with Godot's own types, such as Godot.Collections.Dictionary."
	controller.safe_agent.report_error("%s %s" % [problem, advice])
	return {}


static func _get_target(controller: Node) -> Node:
	return controller.target if controller.target else controller.get_parent()
