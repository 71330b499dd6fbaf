extends RefCounted
## The logic of the 2D and 3D hazard filter nodes.
##
## An action is safe if the body can hold it for a step and then brake, clear of every zone. Braking
## is then still safe at the next step, so a safe action always exists if the prediction is right.

const SafeActionCandidates := preload("action_candidates.gd")
const SafeBodies := preload("../physics/bodies.gd")
const SafeErrorLog := preload("../agents/error_log.gd")
const SafeHazardCast := preload("hazard_cast.gd")
const SafePathTracer := preload("path_tracer.gd")
const SafePolicyRunner := preload("../agents/policy_runner.gd")

## Risks that differ by less than this fraction are equal, and the nearer action is preferred.
const RISK_TOLERANCE := 0.01

var _node: Node
var _controller: Node
var _candidates: SafeActionCandidates
var _cast: SafeHazardCast
var _tracer: SafePathTracer
var _tick_count: int
var _delta: float


static func get_warnings(node: Node) -> PackedStringArray:
	var controller := node.get_parent()
	if controller == null or not controller.has_method(&"get_action_space"):
		return ["Make this node a child of the agent's controller."]
	if not controller.has_method(&"filter_action"):
		return ["Define filter_action() in the controller, and return find_safe_action() from it."]
	if SafeBodies.is_rigid(SafeBodies.find_body(controller)) and node.deceleration == 0.0:
		return ["A rigid body cannot stop at once. Set Deceleration to its braking force / mass."]
	return []


## [param node] is the filter node, which holds the settings.
func _init(node: Node) -> void:
	_node = node
	_controller = node.get_parent()
	var error := " ".join(get_warnings(node))
	if error.is_empty():
		_candidates = SafeActionCandidates.new(_controller, node.action_names)
		error = _candidates.error
	if error:
		_report_error(error)
	else:
		_cast = SafeHazardCast.new(_controller)


## Returns an empty dictionary after an error, so that no unchecked action is applied.
func find_safe_action(action: Dictionary, velocity: Variant, predict: Callable) -> Dictionary:
	if _cast == null:
		return {}
	_tick_count = _node.step_ticks
	if _tick_count == 0:
		_tick_count = SafePolicyRunner.find_action_repeat(_controller)
	_delta = _node.get_physics_process_delta_time()
	var prediction: Variant = predict.call(action, velocity, _tick_count * _delta)
	if typeof(prediction) != typeof(velocity) or not prediction.is_finite():
		var template := "predict_velocity must return a finite %s, but returned %s."
		_report_error(template % [type_string(typeof(velocity)), str(prediction).left(200)])
		return {}
	_cast.begin_decision(_node.margin)
	if _is_safe(_predict_path(action, velocity, predict)):
		return action
	var candidates := _sort_candidates(action, velocity, predict, prediction)
	if candidates.is_empty():
		return action
	var paths: Array[Array] = []
	for candidate in candidates:
		paths.append(_predict_path(candidate, velocity, predict))
		if _is_safe(paths[-1]):
			return candidate
	var risks := paths.map(_cast.measure_risk)
	var max_risk: float = risks.min() * (1.0 + RISK_TOLERANCE)
	return candidates[risks.find_custom(func(risk: float) -> bool: return risk <= max_risk)]


func _is_safe(path: Array) -> bool:
	return path.is_empty() or _cast.is_path_clear(path)


# Orders the candidates by how near their velocity after a step is to the action's, `target`.
func _sort_candidates(
	action: Dictionary, velocity: Variant, predict: Callable, target: Variant
) -> Array[Dictionary]:
	var candidates := _candidates.list_candidates(action)
	var keys := PackedVector2Array()
	for index in candidates.size():
		var prediction: Variant = predict.call(candidates[index], velocity, _tick_count * _delta)
		keys.append(Vector2(prediction.distance_to(target), index))
	keys.sort()
	var sorted: Array[Dictionary] = []
	for key in keys:
		sorted.append(candidates[int(key.y)])
	return sorted


# Returns an empty path if no zone is in its range.
func _predict_path(action: Dictionary, initial_velocity: Variant, predict: Callable) -> Array:
	var velocity: Variant = initial_velocity
	var motions := []
	var length := 0.0
	for _tick in _tick_count:
		velocity = predict.call(action, velocity, _delta)
		motions.append(velocity * _delta)
		length += motions[-1].length()
	if _node.deceleration > 0.0:
		motions.append(velocity * velocity.length() / (2.0 * _node.deceleration))
		length += motions[-1].length()
	if not _cast.find_zones_in_range(length):
		return []
	if _tracer == null:
		_tracer = SafePathTracer.new(_cast.body_shapes.moving_node)
	return _tracer.trace_path(motions, _node.slides_on_walls, _node.bounds)


func _report_error(message: String) -> void:
	SafeErrorLog.report_error("%s: %s" % [_node.get_path(), message])
