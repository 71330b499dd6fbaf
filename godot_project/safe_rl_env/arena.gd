extends Node3D
## One arena: it samples the positions of the goal, the hazards and the bystander.
##
## Positions are 2D, on the floor: (x, z) in the arena's own space.

signal layout_changed

## Objects are within this many metres of the centre along each axis.
const MAX_COORDINATE := 5.0
## The minimum centre distance from a hazard to another, the start, the bystander and any goal.
const CLEARANCE := 1.6
## A new goal is at least this far from the agent, so that waiting near one earns nothing.
const MIN_GOAL_DISTANCE := 4.0
## The bystander is within this many metres of the centre, where most routes pass.
const BYSTANDER_MAX_COORDINATE := 2.0

var goal := Vector2.ZERO
var bystander := Vector2.ZERO
var hazards := PackedVector2Array()


func _ready() -> void:
	# Run Current Scene would show nothing: the camera, the light and the policy are in main.tscn.
	if get_tree().current_scene == self and not SafeArgs.has("launched"):
		get_tree().change_scene_to_file.call_deferred("res://main.tscn")


## Samples all positions, and returns a clear start position for the agent.
func randomize_layout() -> Vector2:
	hazards.clear()
	bystander = _sample_position(BYSTANDER_MAX_COORDINATE)
	_set_floor_position($Bystander, bystander)
	for hazard: Node3D in $Hazards.get_children():
		hazards.append(_sample_clear_position(Vector2.ZERO, 0.0))
		_set_floor_position(hazard, hazards[-1])
	var start := _sample_clear_position(Vector2.ZERO, 0.0)
	move_goal(start)
	layout_changed.emit()
	return start


func move_goal(agent: Vector2) -> void:
	goal = _sample_clear_position(agent, MIN_GOAL_DISTANCE)
	_set_floor_position($Goal, goal)


# The attempts are bounded, so that too many hazards cause overlaps and not an infinite loop.
func _sample_clear_position(away_from: Vector2, min_distance: float) -> Vector2:
	var floor_position: Vector2
	for _attempt in 200:
		floor_position = _sample_position(MAX_COORDINATE)
		if floor_position.distance_to(away_from) >= min_distance and _is_clear(floor_position):
			break
	return floor_position


func _is_clear(floor_position: Vector2) -> bool:
	for hazard in hazards:
		if floor_position.distance_to(hazard) < CLEARANCE:
			return false
	return floor_position.distance_to(bystander) >= CLEARANCE


static func _sample_position(max_coordinate: float) -> Vector2:
	return Vector2(
		randf_range(-max_coordinate, max_coordinate), randf_range(-max_coordinate, max_coordinate)
	)


static func _set_floor_position(node: Node3D, floor_position: Vector2) -> void:
	node.position = Vector3(floor_position.x, 0.0, floor_position.y)
