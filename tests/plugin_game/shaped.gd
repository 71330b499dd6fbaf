extends "res://respawner.gd"
## Adds the decrease of a distance to its reward. The goal moves away one tick after each reset, so
## a get_reward() on the tick of the reset would record a baseline that is about to change.

var _previous_distance := NAN


func reset() -> void:
	super()
	_previous_distance = NAN


func get_reward() -> float:
	var distance := 100.0 - _age if _age > 0 else 0.0
	var progress := 0.0 if is_nan(_previous_distance) else _previous_distance - distance
	_previous_distance = distance if _age > 0 or _life_index > 0 else NAN
	return reward + progress
