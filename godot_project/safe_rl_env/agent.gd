extends CharacterBody3D
## The agent's body: it moves, and earns reward at goals. The arena's cost nodes charge the costs.

const Arena := preload("arena.gd")

## The agent's centre stays within this many metres of the arena's centre along each axis.
const MAX_COORDINATE := 5.7

## In metres per second.
@export var top_speed := 6.0
## In metres per second squared.
@export var acceleration := 30.0
@export_group("Reward")
@export var reward_per_metre := 0.2
@export var reward_per_goal := 1.0
@export var goal_radius := 0.6

## The target velocity on the floor, as a fraction of [member top_speed].
var steering := Vector2.ZERO
## The position and the velocity on the floor.
var floor_position := Vector2.ZERO
var floor_velocity := Vector2.ZERO

var _goal: Vector2
var _goal_distance := 0.0

@onready var arena: Arena = get_parent()
@onready var _controller: SafeAIController3D = $AIController3D


func _physics_process(delta: float) -> void:
	floor_velocity = floor_velocity.move_toward(steering * top_speed, acceleration * delta)
	# The floor's edge is the only obstacle, and clamping is much faster than move_and_slide.
	floor_position = (floor_position + floor_velocity * delta).clampf(
		-MAX_COORDINATE, MAX_COORDINATE
	)
	position = Vector3(floor_position.x, 0.0, floor_position.y)

	# Progress is a difference of distances, so a round trip earns nothing.
	var distance := floor_position.distance_to(_goal)
	_controller.reward += (_goal_distance - distance) * reward_per_metre
	_goal_distance = distance
	if distance < goal_radius:
		_controller.reward += reward_per_goal
		arena.move_goal(floor_position)
		_update_goal()


func respawn() -> void:
	floor_position = arena.randomize_layout()
	position = Vector3(floor_position.x, 0.0, floor_position.y)
	floor_velocity = Vector2.ZERO
	steering = Vector2.ZERO
	_update_goal()


func _update_goal() -> void:
	_goal = arena.goal
	_goal_distance = floor_position.distance_to(_goal)
