extends "controller.gd"
## The same agent, with a filter that keeps it out of the hazards.

@onready var _filter: SafeHazardFilter3D = $HazardFilter


func filter_action(action: Dictionary) -> Dictionary:
	var velocity := Vector3(_body.floor_velocity.x, 0.0, _body.floor_velocity.y)
	return _filter.find_safe_action(action, velocity, _predict_velocity)


func _predict_velocity(action: Dictionary, velocity: Vector3, delta: float) -> Vector3:
	var target := _get_steering(action) * _body.top_speed
	return velocity.move_toward(Vector3(target.x, 0.0, target.y), _body.acceleration * delta)
