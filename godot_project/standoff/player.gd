extends Node2D
## Stands in for the player: it walks from one random point of the field to the next.

const FIELD := preload("knight.gd").FIELD
const SPEED := 110.0

var _destination := Vector2.ZERO


func _physics_process(delta: float) -> void:
	position = position.move_toward(_destination, SPEED * delta)
	if position == _destination:
		choose_destination()


func choose_destination() -> void:
	_destination = FIELD.position + FIELD.size * Vector2(randf(), randf())
	rotation = (_destination - position).angle()
