extends RefCounted
## Tests shapes along a path, in 2D and 3D.

## Jolt scales the bounds of a cast's motion with its shape, and so misses the end of the motion.
## A shape with a smaller scale is tested at points along the motion instead.
const MIN_CAST_SCALE := 0.999
## The distance between those points in metres, and their maximum number.
const SAMPLE_SPACING := 0.01
const MAX_SAMPLES := 128


## Whether [param shapes], which are placed for the position [param end], meet something that
## [param query] detects along [param path].
static func is_path_blocked(
	space: Object, query: RefCounted, shapes: Array[Array], path: Array, end: Variant
) -> bool:
	for entry in shapes:
		if not can_cast(entry[0]):
			continue
		query.shape = entry[0]
		for index in range(1, path.size()):
			if path[index] == path[index - 1]:
				continue
			query.transform = entry[1].translated(path[index] - end)
			# cast_motion() ignores the shapes that overlap at its origin.
			if path[index] != end and space.intersect_shape(query, 1):
				return true
			if is_motion_blocked(space, query, path[index - 1] - path[index]):
				return true
	return false


## Whether [param shapes] enter something that [param query] detects, as each transform of
## [param poses] is applied to them in turn. An overlap at the first pose is an entry only with
## [param includes_start].
static func is_passing_through(
	space: Object, query: RefCounted, shapes: Array[Array], poses: Array, includes_start := false
) -> bool:
	var convex_shapes := shapes.filter(func(entry: Array) -> bool: return can_cast(entry[0]))
	for index in poses.size():
		for entry: Array in convex_shapes:
			query.shape = entry[0]
			query.transform = poses[index] * entry[1]
			if space.intersect_shape(query, 1):
				return index > 0 or includes_start
			if index > 0:
				var motion: Variant = poses[index - 1] * entry[1].origin - query.transform.origin
				if motion and is_motion_blocked(space, query, motion):
					return true
	return false


## Whether [param query]'s shape meets something along [param motion]. What it overlaps at the
## start may be ignored.
static func is_motion_blocked(space: Object, query: RefCounted, motion: Variant) -> bool:
	if motion is Vector3:
		var scale: Vector3 = query.transform.basis.get_scale().abs()
		if scale[scale.min_axis_index()] < MIN_CAST_SCALE:
			return _is_any_sample_blocked(space, query, motion)
	query.motion = motion
	var safe_fraction: float = space.cast_motion(query)[0]
	query.motion = motion * 0.0
	return safe_fraction < 1.0


static func can_cast(shape: Resource) -> bool:
	return not (shape is ConcavePolygonShape3D or shape is SeparationRayShape3D)


static func _is_any_sample_blocked(space: Object, query: RefCounted, motion: Vector3) -> bool:
	var transform: Transform3D = query.transform
	var sample_count := mini(ceili(motion.length() / SAMPLE_SPACING), MAX_SAMPLES)
	for index in range(1, sample_count + 1):
		query.transform = transform.translated(motion * index / sample_count)
		if space.intersect_shape(query, 1):
			return true
	return false
