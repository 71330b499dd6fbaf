extends SafeAIController3D
## Each reset moves a white box into or out of a camera's view. With --moved=camera, it moves the
## camera instead. The episode lasts --ticks.

var _view := SubViewport.new()
var _camera := Camera3D.new()
var _box := MeshInstance3D.new()
var _is_box_visible := true


func _ready() -> void:
	reset_after = SafeArgs.integer("ticks", 0)
	_view.size = Vector2i(4, 4)
	_view.own_world_3d = true
	_view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var material := StandardMaterial3D.new()
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	_box.mesh = BoxMesh.new()
	_box.material_override = material
	_camera.position.z = 1.0
	_view.add_child(_box)
	_view.add_child(_camera)
	add_child(_view)


func reset() -> void:
	_is_box_visible = not _is_box_visible
	var moved_node: Node3D = _camera if SafeArgs.text("moved") == "camera" else _box
	moved_node.position.x = 0.0 if _is_box_visible else 100.0


func get_obs() -> Dictionary:
	var image := _view.get_texture().get_image() if SafeArgs.has("rendered") else null
	var pixels := image.get_data() if image else PackedByteArray(range(48))
	return {"camera_2d": pixels, "is_box_visible": [float(_is_box_visible)]}


func get_obs_space() -> Dictionary:
	return {
		"camera_2d": {"size": [4, 4, 3], "space": "box"},
		"is_box_visible": {"size": [1], "space": "box"},
	}


func get_action_space() -> Dictionary:
	return {"idle": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	pass
