@icon("icons/controller_3d.svg")
class_name SafeCSharpController3D
extends SafeAIController3D
## A controller whose methods are written in C#, which cannot extend a GDScript class.
##
## The script of [member target] defines [code]GetObs[/code], [code]GetActionSpace[/code],
## [code]SetAction[/code] and [code]Reset[/code]. It may define [code]GetInfo[/code],
## [code]GetObsSpace[/code], [code]GetActionMask[/code] and [code]FilterAction[/code].

const SafeCSharpBinding := preload("compat/csharp_binding.gd")

## The node that has the C# script. The default is the parent.
@export var target: Node


func _enter_tree() -> void:
	SafeCSharpBinding.detect_methods(self)


## Adds [param amount] to [member reward], in one call from C#.
func add_reward(amount: float) -> void:
	reward += amount


## Whether [member target] defines the C# counterpart of [param method].
func is_method_forwarded(method: StringName) -> bool:
	return SafeCSharpBinding.has_target_method(self, method)


func get_obs() -> Dictionary:
	return SafeCSharpBinding.call_target(self, &"get_obs")


func get_action_space() -> Dictionary:
	return SafeCSharpBinding.call_target(self, &"get_action_space")


func set_action(action: Dictionary) -> void:
	SafeCSharpBinding.call_target(self, &"set_action", [action])


func reset() -> void:
	SafeCSharpBinding.call_target(self, &"reset")


func get_info() -> Dictionary:
	if is_method_forwarded(&"get_info"):
		return SafeCSharpBinding.call_target(self, &"get_info")
	return super()


func get_obs_space() -> Dictionary:
	if is_method_forwarded(&"get_obs_space"):
		return SafeCSharpBinding.call_target(self, &"get_obs_space")
	return super()


func get_action_mask() -> Dictionary:
	return SafeCSharpBinding.call_target(self, &"get_action_mask")


func filter_action(action: Dictionary) -> Dictionary:
	return SafeCSharpBinding.call_target(self, &"filter_action", [action])
