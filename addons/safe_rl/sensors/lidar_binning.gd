extends RefCounted
## Converts points to lidar readings: a ring of angular bins, each with a proximity from 0 to 1.


## It is cubic, so that short distances, which decide a collision, use most of the output range.
static func compute_proximity(distance: float, reach: float) -> float:
	var proximity := maxf(0.0, 1.0 - distance / reach)
	return proximity * proximity * proximity


## Appends a ring of [param bin_count] bins to [param readings]. [param points] are in the sensor's
## frame, and those at [param reach] or beyond are ignored.
static func append_ring(
	readings: PackedFloat32Array, points: PackedVector2Array, bin_count: int, reach: float
) -> void:
	var offset := readings.size()
	readings.resize(offset + bin_count)
	for point in points:
		var distance := point.length()
		if distance < reach:
			# compute_proximity(), inlined to save a call for each point.
			var proximity := 1.0 - distance / reach
			proximity *= proximity * proximity
			# A point contributes to the two nearest bins, so that its bearing is not quantised.
			var bearing := (point.angle() / TAU + 1.0) * bin_count
			var bin := int(bearing)
			var low := offset + bin % bin_count
			var high := offset + (bin + 1) % bin_count
			var weight := 2.0 * (bearing - bin)
			if weight < 1.0:
				readings[low] = maxf(readings[low], proximity)
				readings[high] = maxf(readings[high], proximity * weight)
			else:
				readings[low] = maxf(readings[low], proximity * (2.0 - weight))
				readings[high] = maxf(readings[high], proximity)
