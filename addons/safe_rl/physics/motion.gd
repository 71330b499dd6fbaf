extends RefCounted
## Reconstructs how a body moved in the tick that just ran, from its start and end positions.

const SafeBodies := preload("bodies.gd")

## A displacement is continuous if it is at most this multiple of the body's expected displacement.
## A longer one is a teleport.
const MAX_SPEED_RATIO := 2.0
## Four times the relative rounding error of a 32-bit position.
const RELATIVE_TOLERANCE := 4.8e-7
## The tolerance on the path of a bounce, as a fraction of its length.
const BOUNCE_TOLERANCE := 0.05


## Returns the points of [param body]'s path, which is empty if it only teleported. A displacement
## up to [param expected_distance], or up to what the body's velocity gives, is continuous.
static func find_path(body: Node, start: Variant, end: Variant, expected_distance: float) -> Array:
	var is_simulated: bool = SafeBodies.is_rigid(body) and not body.freeze
	var step: Variant = end * 0.0
	if is_simulated or SafeBodies.is_character(body):
		step = body.linear_velocity if is_simulated else body.velocity
		step *= body.get_physics_process_delta_time()
	var is_continuous: bool = (
		start.distance_to(end) <= MAX_SPEED_RATIO * maxf(expected_distance, step.length())
	)
	if has_slid(body, start, end):
		var points := _list_slide_points(body, end)
		var is_forward: bool = (end - start).dot(points[-1] - points[0]) > 0.0
		return [start] + points + [end] if is_continuous and is_forward else points
	if is_continuous:
		return [start, end]
	return [end - step, end] if is_simulated else []


## Whether [code]move_and_slide()[/code] moved [param body] in this tick. The body keeps the results
## of its last call, which may be from an earlier tick.
static func has_slid(body: Node, start: Variant, end: Variant) -> bool:
	if start == end or not SafeBodies.is_character(body) or not body.get_real_velocity():
		return false
	var slide_start: Variant = end - body.get_position_delta()
	var tolerance := _compute_tolerance(start, end)
	return (
		slide_start.distance_to(start) <= tolerance
		or end.distance_to(slide_start + _get_slide_step(body)) <= tolerance
	)


## Returns the KinematicCollision at which [param body] bounced, or null. Godot keeps no record of
## [code]move_and_collide()[/code], so the motion is tested again. [param last_step] is the
## displacement in the previous tick.
static func find_bounce(body: Node, start: Variant, end: Variant, last_step: Variant) -> RefCounted:
	var step: Variant = end * 0.0
	if SafeBodies.is_character(body):
		step = body.velocity * body.get_physics_process_delta_time()
	var expected_step: Variant = step if step else last_step
	if start == end or (end - start).distance_to(expected_step) <= _compute_tolerance(start, end):
		return null
	var length := maxf(step.length(), last_step.length())
	var tolerance := SafeBodies.get_contact_margin(body) + BOUNCE_TOLERANCE * length
	if step:
		# The velocity is the outgoing one, so the point of impact is behind the body.
		var behind := test_motion(body, end, -step.normalized() * (length + tolerance))
		if behind == null:
			return null
		var impact: Variant = end + behind.get_travel()
		var path_length: float = start.distance_to(impact) + impact.distance_to(end)
		return behind if path_length <= length + tolerance else null
	var ahead := test_motion(body, start, last_step)
	if ahead == null:
		return null
	var rebound: Variant = ahead.get_remainder().bounce(ahead.get_normal().normalized())
	return ahead if end.distance_to(start + ahead.get_travel() + rebound) <= tolerance else null


## Returns the KinematicCollision that stops [param motion] from [param position], or null. The
## body does not move.
static func test_motion(body: Node, position: Variant, motion: Variant) -> RefCounted:
	var collision: RefCounted = (
		KinematicCollision2D.new() if body is Node2D else KinematicCollision3D.new()
	)
	var transform: Variant = body.global_transform
	transform.origin = position
	return collision if body.test_move(transform, motion, collision) else null


static func _list_slide_points(body: Node, end: Variant) -> Array:
	var points := [end - body.get_position_delta()]
	for index: int in body.get_slide_collision_count():
		points.append(points[-1] + body.get_slide_collision(index).get_travel())
	points.append(points[0] + _get_slide_step(body))
	return points


static func _get_slide_step(body: Node) -> Variant:
	return body.get_real_velocity() * body.get_physics_process_delta_time()


static func _compute_tolerance(start: Variant, end: Variant) -> float:
	return RELATIVE_TOLERANCE * (start.length() + end.length()) + 1e-4 * start.distance_to(end)
