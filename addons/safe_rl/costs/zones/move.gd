extends RefCounted
## The translation and rotation of one hazard zone in one tick, in 2D and 3D.

const SafeBodies := preload("../../physics/bodies.gd")
const SafeBounds := preload("../../physics/bounds.gd")
const SafeMotion := preload("../../physics/motion.gd")

## A rotation is swept in straight segments of at most this many radians.
const MAX_SEGMENT_ANGLE := 0.1
## A smaller angle, in radians, is rounding error.
const MIN_ANGLE := 1e-4
## The relative change between two ticks up to which a zone's speed is steady.
const STEADY_TOLERANCE := 0.01

## False for a teleport.
var is_continuous := false
## Whether the zone moved as far in the previous tick.
var is_steady := false
## The previous tick's move, if it was taken for a teleport and this one continues at its speed.
var confirmed_move: RefCounted
var distance: float
var angle := 0.0
## False if the zone snapped to a new rotation. Only its translation is then swept.
var is_rotation_continuous := false

var _start: Variant
var _end: Variant
var _axis: Vector3


## [param start] and [param end] are global transforms. [param previous] is the move of the previous
## tick, or null if the zone was at rest.
func _init(start: Variant, end: Variant, previous: RefCounted) -> void:
	_start = start.origin
	_end = end.origin
	distance = _start.distance_to(_end)
	_measure_rotation(start, end)
	var ratio := SafeMotion.MAX_SPEED_RATIO
	is_continuous = distance <= (ratio * previous.distance if previous else 0.0)
	is_rotation_continuous = angle <= (ratio * previous.angle if previous else 0.0)
	if previous == null:
		return
	is_steady = (
		absf(distance - previous.distance) <= STEADY_TOLERANCE * distance
		and absf(angle - previous.angle) <= STEADY_TOLERANCE * angle
	)
	previous.confirmed_move = null
	if (
		not (previous.is_continuous and previous.is_rotation_continuous)
		and previous.distance <= ratio * distance
		and previous.angle <= ratio * angle
		and is_continuous
		and is_rotation_continuous
	):
		confirmed_move = previous
		previous.is_continuous = true
		previous.is_rotation_continuous = true


## Returns an upper bound on how far any point of [param zone] moved in the swept motion.
func compute_travel(zone: Node) -> float:
	if not is_continuous:
		return 0.0
	var travel: float = distance + (confirmed_move.distance if confirmed_move else 0.0)
	var swept_angle: float = _get_swept_angle() + (confirmed_move.angle if confirmed_move else 0.0)
	if swept_angle == 0.0:
		return travel
	var radius := 0.0
	var transform: Variant = zone.global_transform.translated(-_end)
	for entry in SafeBodies.list_shapes(zone):
		var bounds := SafeBounds.compute_shape_bounds(entry[0], transform * entry[1])
		radius = maxf(radius, SafeBounds.compute_radius(bounds))
	return travel + swept_angle * radius


## Returns the transforms that place a body relative to the zone's final pose, over the tick. The
## body's offset from its current position goes from [param start_offset] to [param end_offset].
func list_relative_poses(start_offset: Variant, end_offset: Variant) -> Array:
	var segment_count := maxi(1, ceili(_get_swept_angle() / MAX_SEGMENT_ANGLE))
	var poses := []
	for index in segment_count + 1:
		var fraction := float(index) / segment_count
		var offset: Variant = start_offset.lerp(end_offset, fraction)
		poses.append(_compute_remaining_motion(fraction).translated_local(offset))
	return poses


## The same for [member confirmed_move], during which the body was at [param offset].
func list_confirmed_poses(offset: Variant) -> Array:
	var motion: Variant = _compute_remaining_motion(0.0)
	var poses: Array = confirmed_move.list_relative_poses(offset, offset)
	return poses.map(func(pose: Variant) -> Variant: return motion * pose)


func _measure_rotation(start: Variant, end: Variant) -> void:
	if start is Transform2D:
		# A mirror image is no rotation.
		if start.determinant() * end.determinant() > 0.0:
			angle = start.x.angle_to(end.x)
			_axis = Vector3(0.0, 0.0, signf(angle))
	elif start.basis != end.basis and start.basis.determinant() * end.basis.determinant() > 0.0:
		var rotation: Quaternion = (
			end.basis.get_rotation_quaternion() * start.basis.get_rotation_quaternion().inverse()
		)
		var vector := Vector3(rotation.x, rotation.y, rotation.z) * (-1 if rotation.w < 0.0 else 1)
		angle = 2.0 * atan2(vector.length(), absf(rotation.w))
		_axis = vector.normalized()
	angle = absf(angle) if absf(angle) >= MIN_ANGLE else 0.0


func _get_swept_angle() -> float:
	return angle if is_rotation_continuous else 0.0


## Returns the rigid transform from the pose at [param fraction] of the tick to the final pose.
func _compute_remaining_motion(fraction: float) -> Variant:
	var swept_angle := _get_swept_angle()
	var remaining_angle := (1.0 - fraction) * swept_angle
	var step: Variant = (_end - _start) * fraction
	if swept_angle > 0.0:
		# The origin follows a helix, which is exact for a zone that rotates about any fixed pivot.
		var chord: Variant = _end - _start
		var axial: Variant = chord.project(_axis) if chord is Vector3 else Vector2.ZERO
		var scale := sin(fraction * swept_angle / 2.0) / sin(swept_angle / 2.0)
		step = _create_rotation(-remaining_angle / 2.0) * (chord - axial) * scale + axial * fraction
	return _create_rotation(remaining_angle).translated(_end).translated_local(-_start - step)


func _create_rotation(rotation_angle: float) -> Variant:
	if _end is Vector2:
		return Transform2D(rotation_angle * _axis.z, Vector2.ZERO)
	return Transform3D(Basis(_axis, rotation_angle) if rotation_angle else Basis(), Vector3.ZERO)
