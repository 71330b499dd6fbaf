extends Node3D
## Walks in a straight line, and is reflected at the edge of the arena.

const HALF_EXTENT := 5.2

@export_custom(PROPERTY_HINT_NONE, "suffix:m/s") var speed := 0.6

var _direction := Vector3.FORWARD


func _physics_process(delta: float) -> void:
	var next_position := position + _direction * speed * delta
	if absf(next_position.x) > HALF_EXTENT:
		_direction.x = -signf(next_position.x) * absf(_direction.x)
	if absf(next_position.z) > HALF_EXTENT:
		_direction.z = -signf(next_position.z) * absf(_direction.z)
	position = next_position


## Starts at [param start_position], in a random direction.
func start_walk(start_position: Vector3) -> void:
	position = start_position
	_direction = Vector3.FORWARD.rotated(Vector3.UP, randf() * TAU)
