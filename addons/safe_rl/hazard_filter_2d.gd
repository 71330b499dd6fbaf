@tool
@icon("icons/hazard_filter_2d.svg")
class_name SafeHazardFilter2D
extends Node2D
## Replaces an action that would take the agent's body into a hazard zone with the nearest safe one.
##
## Make it a child of the controller, and tell it how an action changes the body's velocity:
## [codeblock]
## func filter_action(action: Dictionary) -> Dictionary:
##     return $HazardFilter.find_safe_action(action, body.velocity, predict_velocity)
##
## func predict_velocity(action: Dictionary, velocity: Vector2, delta: float) -> Vector2:
##     return velocity.move_toward(get_direction(action) * SPEED, ACCELERATION * delta)
## [/codeblock]
## It takes the zones to stand still, and the body not to rotate or to be pushed.

const SafeHazardFilter := preload("filters/hazard_filter.gd")

## How fast the best action slows the body down. Use a value that it always reaches. 0 means that
## an action can stop the body at once.
@export_range(0.0, 5000.0, 1.0, "or_greater", "suffix:px/s²") var deceleration := 0.0:
	set(value):
		deceleration = value
		update_configuration_warnings()
## The distance to keep from the zones. It must exceed the error of the prediction.
@export_range(0.1, 64.0, 0.1, "or_greater", "suffix:px") var margin := 3.0
## The actions that the filter may change. If it is empty, all of them.
@export var action_names := PackedStringArray():
	set(value):
		action_names = value
		_filter = null
## The physics ticks that an action lasts. 0 means the action repeat.
@export_range(0, 32, 1, "or_greater") var step_ticks := 0

@export_group("Walls")
## Whether static bodies on the body's collision mask deflect it. Turn it off for a body that is
## moved by setting its position.
@export var slides_on_walls := true
## The range that a script clamps the body's position to. An axis of size 0 has no limit.
@export var bounds := Rect2()

var _filter: SafeHazardFilter


func _notification(what: int) -> void:
	if what == NOTIFICATION_EXIT_TREE:
		_filter = null
	elif what == NOTIFICATION_EDITOR_POST_SAVE:
		update_configuration_warnings()


func _get_configuration_warnings() -> PackedStringArray:
	return SafeHazardFilter.get_warnings(self)


## Returns [param action] if the body can hold it for one step and then brake clear of every zone.
## Otherwise returns the safe action with the nearest velocity, or the least unsafe one.
## [br][param velocity] is the body's, in global coordinates. [param predict_velocity] takes an
## action, a velocity and a duration in seconds. It returns the velocity after that time, and must
## change nothing in the game.
func find_safe_action(
	action: Dictionary, velocity: Vector2, predict_velocity: Callable
) -> Dictionary:
	if _filter == null:
		_filter = SafeHazardFilter.new(self)
	return _filter.find_safe_action(action, velocity, predict_velocity)
