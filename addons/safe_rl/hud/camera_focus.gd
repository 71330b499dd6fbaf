extends RefCounted
## Moves the camera from one agent to another.

const SafeAgent := preload("../agents/agent.gd")
const SafeArenas := preload("../physics/arenas.gd")


## Activates [param to]'s own camera, or else translates the view by the offset between the arenas.
static func move_focus(from: SafeAgent, to: SafeAgent) -> void:
	var type := "Camera2D" if to.controller is Node2D else "Camera3D"
	var cameras := to.branch.find_children("*", type, true, false)
	if from == to:
		return
	if cameras:
		cameras[0].make_current()
		return
	var old_arena := SafeArenas.find_arena(from.controller, from.branch)
	var new_arena := SafeArenas.find_arena(to.controller, to.branch)
	var viewport := to.controller.get_viewport()
	if old_arena is Node3D and new_arena is Node3D and viewport.get_camera_3d():
		viewport.get_camera_3d().global_position += (
			new_arena.global_position - old_arena.global_position
		)
	elif old_arena is Node2D and new_arena is Node2D:
		var offset: Vector2 = new_arena.global_position - old_arena.global_position
		if viewport.get_camera_2d():
			viewport.get_camera_2d().global_position += offset
			viewport.get_camera_2d().reset_smoothing()
		else:
			viewport.canvas_transform = viewport.canvas_transform.translated_local(-offset)
