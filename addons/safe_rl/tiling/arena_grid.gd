extends RefCounted
## Instantiates the arenas of a 2D or 3D tiler on a grid, far enough apart that none overlap.

const SafeArenaBounds := preload("arena_bounds.gd")
const SafeArenaIsolation := preload("arena_isolation.gd")
const SafeBodies := preload("../physics/bodies.gd")
const SafeControllers := preload("../compat/controllers.gd")
const SafeCostWorld := preload("../costs/cost_world.gd")
const SafeErrorLog := preload("../agents/error_log.gd")
const SafeMissingSyncWatchdog := preload("../agents/missing_sync_watchdog.gd")
const SafeSharedShapes := preload("shared_shapes.gd")

## When an arena is larger than the tiler's spacing, the spacing becomes this multiple of its size.
const SPACING_RATIO := 1.25
## By this tick, each arena has been reset once, which may have generated its level.
const FIRST_CHECK_TICK := 4
## After that, one arena is measured again at this interval.
const CHECK_INTERVAL_TICKS := 256

var _tiler: Node
var _spacing: Vector2
## The grid cell of each arena that was instantiated here.
var _cells: Dictionary[Node, Vector2] = {}
var _isolation := SafeArenaIsolation.new()
var _shared_shapes: SafeSharedShapes
var _tick_count := 0


func _init(tiler: Node) -> void:
	_tiler = tiler
	_spacing = tiler.spacing


func add_arenas() -> void:
	if _tiler.arena == null:
		_report_error("has no Arena scene. Set one in the inspector.")
		return
	if _tiler.get_child_count() == 0:
		_tiler.add_child(_tiler.arena.instantiate())
	var first_arena := _tiler.get_child(0)
	var sync := _tiler.get_tree().get_first_node_in_group(SafeMissingSyncWatchdog.SYNC_GROUP)
	var max_agents: int = sync.get_max_agents() if sync else 0
	# An arena may spawn all its agents later.
	var agents_per_arena := maxi(maxi(1, max_agents), _find_controllers(first_arena).size())
	var arena_count := ceili(SafeArgs.integer("agents", _tiler.agents) / float(agents_per_arena))
	var column_count := ceili(sqrt(arena_count))
	_shared_shapes = SafeSharedShapes.new(_tiler)
	_widen_spacing([first_arena])
	for index in range(_tiler.get_child_count(), arena_count):
		var arena: Node = _tiler.arena.instantiate()
		var column := wrapi(index, -floori(column_count / 2.0), ceili(column_count / 2.0))
		arena.name = "%s%d" % [first_arena.name, index + 1]
		_cells[arena] = Vector2(column, floorf(float(index) / column_count))
		_place_arena(arena)
		_tiler.add_child(arena)
	if _tiler.get_child_count() > 1:
		# An arena's scripts may add its geometry in deferred calls.
		_finish_layout.call_deferred()


func _finish_layout() -> void:
	if not (is_instance_valid(_tiler) and _tiler.is_inside_tree()):
		return
	var arenas := _tiler.get_children()
	if _widen_spacing(arenas):
		for arena in _cells:
			var previous_position: Variant = arena.global_position
			_place_arena(arena)
			# The first episodes may have begun.
			for controller in _find_controllers(arena):
				if controller in SafeCostWorld.monitors:
					var offset: Variant = arena.global_position - previous_position
					SafeCostWorld.monitors[controller].translate_history(offset)
	_shared_shapes.watch_shapes()
	for arena in arenas:
		for controller in _find_controllers(arena):
			_isolation.add_body(SafeBodies.find_body(controller), arena, _spacing)
	_tiler.get_tree().physics_frame.connect(_on_physics_frame)


func _on_physics_frame() -> void:
	if not (is_instance_valid(_tiler) and _tiler.is_inside_tree()):
		return
	_tick_count += 1
	_isolation.process_tick(_tick_count)
	if _tick_count == FIRST_CHECK_TICK:
		_shared_shapes.end_setup()
		_tiler.get_children().map(_validate_size)
	elif _tick_count % CHECK_INTERVAL_TICKS == 0 and _tiler.get_child_count() > 0:
		var check_index := floori(float(_tick_count) / CHECK_INTERVAL_TICKS)
		_validate_size(_tiler.get_child(check_index % _tiler.get_child_count()))


## Makes the spacing larger than any of [param arenas]. Returns true if it changed.
func _widen_spacing(arenas: Array[Node]) -> bool:
	var size := SafeArenaBounds.compute_bounds(arenas, true).size
	var previous_spacing := _spacing
	for axis in 2:
		if size[axis] > absf(_spacing[axis]):
			_spacing[axis] = SPACING_RATIO * size[axis] * (-1.0 if _spacing[axis] < 0.0 else 1.0)
	return _spacing != previous_spacing


func _place_arena(arena: Node) -> void:
	var point := _cells[arena] * _spacing
	arena.position = point if arena is Node2D else Vector3(point.x, 0.0, -point.y)


# Moving an arena during an episode would change the game, so this only reports an overlap.
func _validate_size(arena: Node) -> void:
	var size := SafeArenaBounds.compute_bounds([arena], false).size
	if _cells and size.max(_spacing.abs()).distance_to(_spacing.abs()) > 1e-3 * size.length():
		_report_error(
			(
				(
					"has a spacing of %s, but the walls of %s have grown to a size of %s, so "
					+ "the arenas overlap. Set Spacing above that size."
				)
				% [_spacing, arena.name, size]
			)
		)


func _report_error(predicate: String) -> void:
	SafeErrorLog.report_error("%s %s" % [_tiler.get_path(), predicate])


static func _find_controllers(arena: Node) -> Array[Node]:
	var nodes := arena.find_children("*", "", true, false)
	nodes.append(arena)
	return nodes.filter(SafeControllers.is_controller)
