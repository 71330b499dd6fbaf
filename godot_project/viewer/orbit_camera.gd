extends Camera3D
## Orbits a point on the floor: drag to turn, right-drag to pan, and scroll to zoom.

const RADIANS_PER_PIXEL := 0.006

@export_range(4.0, 150.0) var distance := 19.5
@export_range(5.0, 89.0, 0.1, "radians_as_degrees") var pitch := 0.92

var yaw := 0.0
var focus := Vector3.ZERO

var _smoothed_focus := Vector3.ZERO


func _process(delta: float) -> void:
	_smoothed_focus = _smoothed_focus.lerp(focus, 1.0 - exp(-10.0 * delta / Engine.time_scale))
	rotation = Vector3(-pitch, yaw, 0.0)
	position = _smoothed_focus + basis.z * distance


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseMotion:
		var drag: Vector2 = event.relative
		if event.button_mask & MOUSE_BUTTON_MASK_LEFT:
			yaw -= drag.x * RADIANS_PER_PIXEL
			pitch = clampf(pitch + drag.y * RADIANS_PER_PIXEL, 0.1, 1.55)
		elif event.button_mask & (MOUSE_BUTTON_MASK_RIGHT | MOUSE_BUTTON_MASK_MIDDLE):
			focus -= Vector3(drag.x, 0.0, drag.y).rotated(Vector3.UP, yaw) * distance * 0.0012
	elif event is InputEventMouseButton and event.pressed:
		if event.button_index == MOUSE_BUTTON_WHEEL_UP:
			_apply_zoom(1.0 / 1.1)
		elif event.button_index == MOUSE_BUTTON_WHEEL_DOWN:
			_apply_zoom(1.1)
	elif event is InputEventPanGesture:
		_apply_zoom(1.05 ** event.delta.y)


## Moves to [member focus] without smoothing.
func snap_to_focus() -> void:
	_smoothed_focus = focus


func _apply_zoom(factor: float) -> void:
	distance = clampf(distance * factor, 4.0, 150.0)
