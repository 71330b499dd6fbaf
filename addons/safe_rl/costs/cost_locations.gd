extends RefCounted
## Samples the arena-local positions at which each cost is charged, at a uniform stride, for an
## audit.

const SafeArenas := preload("../physics/arenas.gd")
const SafeBodies := preload("../physics/bodies.gd")

const MAX_POINTS := 2000

## For each cost, points as [x, y] or [x, y, z].
var points: Dictionary[StringName, Array] = {}

var _charge_indices: Dictionary[StringName, int] = {}
var _strides: Dictionary[StringName, int] = {}


func record_location(cost_name: StringName, controller: Node, branch: Node) -> void:
	_charge_indices[cost_name] = _charge_indices.get(cost_name, -1) + 1
	if _charge_indices[cost_name] % _strides.get_or_add(cost_name, 1):
		return
	var point: Variant = SafeBodies.find_body(controller).get(&"global_position")
	if point == null or not point.is_finite():
		return
	var arena := SafeArenas.find_arena(controller, branch)
	if (arena is Node2D and point is Vector2) or (arena is Node3D and point is Vector3):
		point = arena.to_local(point)
	var sample: Array = points.get_or_add(cost_name, [])
	sample.append([point.x, point.y] if point is Vector2 else [point.x, point.y, point.z])
	if sample.size() >= MAX_POINTS:
		points[cost_name] = sample.slice(0, MAX_POINTS, 2)
		_strides[cost_name] *= 2
