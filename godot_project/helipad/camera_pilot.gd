extends "pilot.gd"
## Flies by a camera that looks down from the drone, and is rewarded for approaching the pad.

## The width of the ground that the camera shows, in pixels.
const VIEW_WIDTH := 400.0

var _last_distance := 0.0

@onready var _view: SubViewport = $View


func _ready() -> void:
	_view.world_2d = get_world_2d()
	# After the drone has moved, and before the frame is drawn.
	RenderingServer.frame_pre_draw.connect(_aim_camera)


func get_obs() -> Dictionary:
	var image := _view.get_texture().get_image()
	image.convert(Image.FORMAT_RGB8)
	return {"camera_2d": image.get_data()}


func get_obs_space() -> Dictionary:
	return {"camera_2d": {"size": [_view.size.y, _view.size.x, 3], "space": "box"}}


func get_reward() -> float:
	var progress := _last_distance - drone.position.distance_to(pad.position)
	_last_distance -= progress
	return reward + progress / 100.0


func reset() -> void:
	_last_distance = 150.0
	place_objects(_last_distance)


func _aim_camera() -> void:
	var zoom := _view.size.x / VIEW_WIDTH
	var origin := _view.size / 2.0 - drone.global_position * zoom
	_view.canvas_transform = Transform2D(0.0, Vector2(zoom, zoom), 0.0, origin)
