extends RefCounted
## Turns a body's motions into the path that it follows along walls and bounds, in 2D and 3D.

const SafeBodies := preload("../physics/bodies.gd")

const MAX_SLIDES := 3

var _body: Node
var _server: Object
var _parameters: RefCounted
var _result: RefCounted


func _init(body: Node) -> void:
	_body = body
	if body is Node2D:
		_server = PhysicsServer2D
		_parameters = PhysicsTestMotionParameters2D.new()
		_result = PhysicsTestMotionResult2D.new()
	else:
		_server = PhysicsServer3D
		_parameters = PhysicsTestMotionParameters3D.new()
		_result = PhysicsTestMotionResult3D.new()


## Returns the path's points as offsets from the body, starting with zero. [param bounds] is a Rect2
## or an AABB that limits the body's [code]position[/code], on each axis where its size is above 0.
func trace_path(motions: Array, slides_on_walls: bool, bounds: Variant) -> Array:
	var parts := motions
	if slides_on_walls and (_body is PhysicsBody2D or _body is PhysicsBody3D):
		parts = []
		_parameters.from = _body.global_transform
		for motion: Variant in motions:
			_append_slides(parts, motion)
	if bounds.size:
		return _clamp_path(parts, bounds)
	var path := [motions[0] * 0.0]
	for part: Variant in parts:
		path.append(path[-1] + part)
	return path


# Moves _parameters.from too. A movable body is no wall: it may be pushed, or may have left by then.
func _append_slides(parts: Array, motion: Variant) -> void:
	_parameters.motion = motion
	for _slide in MAX_SLIDES:
		var is_blocked: bool = _server.body_test_motion(_body.get_rid(), _parameters, _result)
		if not is_blocked or SafeBodies.is_movable(_result.get_collider() as Node):
			break
		parts.append(_result.get_travel())
		_parameters.from = _parameters.from.translated(parts[-1])
		var remainder: Variant = _result.get_remainder()
		_parameters.motion = remainder.slide(_result.get_collision_normal())
		# In this mode, move_and_slide() keeps the full speed along a wall.
		if _body.get(&"motion_mode") == CharacterBody3D.MOTION_MODE_FLOATING:
			_parameters.motion = _parameters.motion.normalized() * remainder.length()
	parts.append(_parameters.motion)
	_parameters.from = _parameters.from.translated(parts[-1])


# Each motion adds the point at which it meets a bound, if it does, and its clamped end.
func _clamp_path(motions: Array, bounds: Variant) -> Array:
	var to_global: Variant = _body.global_transform * _body.transform.affine_inverse()
	to_global.origin *= 0.0
	var to_local: Variant = to_global.affine_inverse()
	var lower: Variant = bounds.position - _body.position
	var upper: Variant = bounds.end - _body.position
	var axes := range(2 if lower is Vector2 else 3)
	for axis: int in axes:
		if bounds.size[axis] <= 0.0:
			lower[axis] = -INF
			upper[axis] = INF
	var start: Variant = motions[0] * 0.0
	var path := [start]
	for motion: Variant in motions:
		var free_end: Variant = start + to_local * motion
		var end: Variant = free_end.clamp(lower, upper)
		var fraction := 1.0
		for axis: int in axes if end != free_end else []:
			if end[axis] != free_end[axis]:
				fraction = minf(fraction, inverse_lerp(start[axis], free_end[axis], end[axis]))
		if fraction > 0.0 and fraction < 1.0:
			path.append(path[-1] + motion * fraction)
		path.append(to_global * end)
		start = end
	return path
