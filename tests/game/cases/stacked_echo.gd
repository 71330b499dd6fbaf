extends "echo.gd"


func _ready() -> void:
	observation_stack = 2
