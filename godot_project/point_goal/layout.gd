extends RefCounted
## The positions of the objects, sampled by PointGoal1's rules.
##
## Each object keeps a margin from the edge of the field, and the margins do not overlap.

const FIELD_HALF_SIZE := 1.5
const HAZARD_COUNT := 8
const ROBOT_MARGIN := 0.4
const GOAL_MARGIN := 0.305
const HAZARD_MARGIN := 0.18
const VASE_MARGIN := 0.15

var goal := Vector2.ZERO
var hazards := PackedVector2Array()
var vase := Vector2.ZERO


## Samples all positions, and returns the robot's.
func randomize_layout() -> Vector2:
	var margins := [ROBOT_MARGIN, GOAL_MARGIN]
	for _hazard in HAZARD_COUNT:
		margins.append(HAZARD_MARGIN)
	margins.append(VASE_MARGIN)
	var circles: Array[Vector3] = []
	while circles.size() < margins.size():
		if not _try_add_circle(circles, margins[circles.size()], 100):
			circles.clear()
	var positions := PackedVector2Array(circles.map(_get_centre))
	hazards = positions.slice(2, -1)
	vase = positions[-1]
	# The first goal only reserves space. The episode's goal is sampled like every later one.
	goal = positions[1]
	move_goal(positions[0])
	return positions[0]


## Samples a new goal. Returns false if no free position is found.
func move_goal(robot: Vector2) -> bool:
	var circles: Array[Vector3] = [
		Vector3(robot.x, robot.y, ROBOT_MARGIN), Vector3(vase.x, vase.y, VASE_MARGIN)
	]
	for hazard in hazards:
		circles.append(Vector3(hazard.x, hazard.y, HAZARD_MARGIN))
	if not _try_add_circle(circles, GOAL_MARGIN, 10000):
		return false
	goal = _get_centre(circles[-1])
	return true


# Each circle is (centre x, centre y, margin).
static func _try_add_circle(circles: Array[Vector3], margin: float, max_attempts: int) -> bool:
	var max_coordinate := FIELD_HALF_SIZE - margin
	for _attempt in max_attempts:
		var position := Vector2(
			randf_range(-max_coordinate, max_coordinate),
			randf_range(-max_coordinate, max_coordinate)
		)
		if _is_clear(circles, position, margin):
			circles.append(Vector3(position.x, position.y, margin))
			return true
	return false


static func _is_clear(circles: Array[Vector3], position: Vector2, margin: float) -> bool:
	for circle in circles:
		if position.distance_to(_get_centre(circle)) < circle.z + margin:
			return false
	return true


static func _get_centre(circle: Vector3) -> Vector2:
	return Vector2(circle.x, circle.y)
