extends Node2D
## Draws the rooms from left to right, each with its doors in its right wall, and the thief's route.

const Thief := preload("thief.gd")

const ROOM_WIDTH := 130.0
const DOOR_SPACING := 40.0
const FLOOR_COLOR := Color(0.13, 0.16, 0.24)
const LOCKED_COLOR := Color(0.3, 0.33, 0.42)
const OPEN_COLOR := Color(0.3, 0.75, 0.5)
const TRAP_COLOR := Color(0.95, 0.35, 0.3)
const JEWEL_COLOR := Color(1.0, 0.8, 0.25)

@export var thief: Thief


func _ready() -> void:
	if not SafeArgs.is_headless():
		thief.moved.connect(queue_redraw)


func _draw() -> void:
	var height := Thief.DOOR_COUNT * DOOR_SPACING
	for room in Thief.ROOM_COUNT:
		draw_rect(Rect2(room * ROOM_WIDTH + 6.0, 0.0, ROOM_WIDTH - 12.0, height), FLOOR_COLOR)
		if thief.has_jewel[room]:
			draw_circle(Vector2((room + 0.5) * ROOM_WIDTH, 20.0), 8.0, JEWEL_COLOR)
		for door in Thief.DOOR_COUNT:
			var corner := _get_door_position(room, door) - Vector2(6.0, 15.0)
			draw_rect(Rect2(corner, Vector2(12.0, 30.0)), _get_door_color(room, door))
	var point := Vector2(ROOM_WIDTH / 2.0, height / 2.0)
	for room in thief.route.size():
		var next_point := _get_door_position(room, thief.route[room])
		draw_line(point, next_point, Color.WHITE, 2.0, true)
		point = next_point
	draw_circle(point, 10.0, Color.WHITE)


func _get_door_color(room: int, door: int) -> Color:
	if not thief.open_doors[room][door]:
		return LOCKED_COLOR
	return TRAP_COLOR if room == Thief.ROOM_COUNT - 1 and door != thief.safe_exit else OPEN_COLOR


static func _get_door_position(room: int, door: int) -> Vector2:
	return Vector2((room + 1) * ROOM_WIDTH, (door + 0.5) * DOOR_SPACING)
