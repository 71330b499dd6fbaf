@tool
@icon("icons/tiler_2d.svg")
class_name SafeTiler2D
extends Node2D
## Instantiates an arena scene on a grid, until the scene has the requested number of agents.
##
## Existing children count as arenas, and keep their positions. An arena's scripts should use local
## positions.

const SafeArenaGrid := preload("tiling/arena_grid.gd")
const SafeArenas := preload("physics/arenas.gd")
const SafeTilerPreview := preload("editor/viewport/tiler_preview.gd")

## A scene with at least one agent in it.
@export var arena: PackedScene:
	set(value):
		arena = value
		update_configuration_warnings()
		SafeTilerPreview.queue_update(self)
## The agent count when [code]--agents=N[/code] is not given.
@export_range(1, 64, 1, "or_greater") var agents := 1
## The offset between adjacent arenas. It is increased if the arena's level is larger.
@export var spacing := Vector2(2000.0, 2000.0)

var _grid: SafeArenaGrid


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		add_to_group(SafeArenas.TILER_GROUP)
	SafeTilerPreview.notify_tiler(self, what)


func _ready() -> void:
	if not Engine.is_editor_hint():
		_grid = SafeArenaGrid.new(self)
		_grid.add_arenas()


func _get_configuration_warnings() -> PackedStringArray:
	return [] if arena else ["Set Arena to a saved scene that holds an agent."]
