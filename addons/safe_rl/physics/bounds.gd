extends RefCounted
## Computes bounding boxes as an AABB in both 2D and 3D. A 2D box lies in the plane z = 0.


static func to_vector_3d(vector: Variant) -> Vector3:
	return vector if vector is Vector3 else Vector3(vector.x, vector.y, 0.0)


## Returns the bounds of [param shape] after [param transform] is applied.
static func compute_shape_bounds(shape: Resource, transform: Variant) -> AABB:
	if shape is Shape2D:
		return from_rect(transform * shape.get_rect())
	return transform * shape.get_debug_mesh().get_aabb()


static func from_rect(rect: Rect2) -> AABB:
	return AABB(to_vector_3d(rect.position), to_vector_3d(rect.size))


static func to_rect(bounds: AABB) -> Rect2:
	return Rect2(bounds.position.x, bounds.position.y, bounds.size.x, bounds.size.y)


## Returns the largest distance from the origin to a point of [param bounds].
static func compute_radius(bounds: AABB) -> float:
	return bounds.position.abs().max(bounds.end.abs()).length()


## Returns the smallest box that contains all of [param boxes], which must not be empty.
static func merge_bounds(boxes: Array[AABB]) -> AABB:
	var bounds := boxes[0]
	for box in boxes:
		bounds = bounds.merge(box)
	return bounds


## Returns an upper bound on the factor by which [param transform] lengthens a vector.
static func compute_max_scale(transform: Variant) -> float:
	var axes: Variant = transform if transform is Transform2D else transform.basis
	if axes.is_conformal():
		return axes.x.length()
	var z_length: float = axes.z.length() if axes is Basis else 0.0
	return Vector3(axes.x.length(), axes.y.length(), z_length).length()
