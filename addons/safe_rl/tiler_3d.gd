@tool
@icon("icons/tiler_3d.svg")
class_name SafeTiler3D
extends Node3D
## Instantiates an arena scene on a grid, until the scene has the requested number of agents.
##
## Existing children count as arenas, and keep their positions. An arena's scripts should use local
## positions.

const SafeArenaGrid := preload("agents/arena_grid.gd")
const SafeControllers := preload("compat/controllers.gd")

## A scene with at least one agent in it.
@export var arena: PackedScene:
	set(value):
		arena = value
		update_configuration_warnings()
## The agent count when [code]--agents=N[/code] is not given.
@export_range(1, 64, 1, "or_greater") var agents := 1
## The offset between adjacent arenas. It must be large enough that they do not overlap.
@export var spacing := Vector2(20.0, 20.0)


func _ready() -> void:
	if not Engine.is_editor_hint():
		var to_position := func(cell: Vector2) -> Vector3: return Vector3(cell.x, 0.0, -cell.y)
		SafeArenaGrid.add_arenas(self, to_position, SafeControllers.is_controller)


func _get_configuration_warnings() -> PackedStringArray:
	return [] if arena else ["Set Arena to a saved scene that holds an agent."]
