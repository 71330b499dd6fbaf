extends Node2D
## Patrols horizontally, on both sides of its parent's origin.

@export_custom(PROPERTY_HINT_NONE, "suffix:px/s") var speed := 70.0
@export_custom(PROPERTY_HINT_NONE, "suffix:px") var patrol_radius := 70.0

## −1 for left, and 1 for right.
var direction := 1.0


func _physics_process(delta: float) -> void:
	position.x += direction * speed * delta
	if absf(position.x) > patrol_radius:
		direction = -signf(position.x)


## Starts at a random point of the patrol, in a random direction.
func start_patrol() -> void:
	position.x = randf_range(-patrol_radius, patrol_radius)
	direction = 1.0 if randf() < 0.5 else -1.0
