extends RefCounted
## Constant observations, of the size given in the project settings.

const IMAGE_SIZE := 84

var is_image: bool = ProjectSettings.get_setting("game/is_image")
var floats := PackedFloat32Array()
var pixels := PackedByteArray()


func _init() -> void:
	if is_image:
		pixels = Crypto.new().generate_random_bytes(3 * IMAGE_SIZE * IMAGE_SIZE)
	for _index: int in ProjectSettings.get_setting("game/floats"):
		floats.append(randf())


func get_space() -> Dictionary:
	if is_image:
		return {"camera_2d": {"size": [3, IMAGE_SIZE, IMAGE_SIZE], "space": "box"}}
	return {"obs": {"size": [floats.size()], "space": "box"}}
