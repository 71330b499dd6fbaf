extends RefCounted
## Does the work that all agents' cost monitors share, and assigns cost nodes to those monitors.

const SafeArenas := preload("../physics/arenas.gd")
const SafeBatch := preload("meters/batch.gd")
const SafeCostRegistry := preload("cost_registry.gd")
const SafeGroupIndex := preload("../sensors/group_index.gd")
const SafeSetupChecks := preload("setup_checks.gd")
const SafeZoneLayer := preload("zones/layer.gd")
const SafeZoneRegistry := preload("zones/registry.gd")

## The cost monitor of each controller in the tree.
static var monitors: Dictionary[Node, RefCounted] = {}

## The monitors at or under each node. It is empty after the set of monitors has changed.
static var _monitors_by_ancestor: Dictionary[Node, Array] = {}
## The monitors outside every tiled arena. It is valid when that index is.
static var _untiled_monitors := []
## The argument of the last set_has_zones() call on all monitors, or null.
static var _has_zones: Variant
static var _batches: Dictionary[GDScript, SafeBatch] = {}


static func add_monitor(controller: Node, monitor: RefCounted) -> void:
	if controller in monitors:
		monitors[controller].detach_controller()
	monitors[controller] = monitor
	_monitors_by_ancestor.clear()
	_has_zones = null


static func remove_monitor(controller: Node) -> void:
	monitors.erase(controller)
	_untiled_monitors = []
	_monitors_by_ancestor.clear()


## Returns the batch of [param script], and creates it if there is none.
static func get_batch(script: GDScript) -> SafeBatch:
	if script not in _batches:
		_batches[script] = script.new()
	return _batches[script]


static func remove_meter(meter: SafeBatch.SafeMeter) -> void:
	var batch := _batches[meter.batch_script]
	batch.remove_meter(meter)
	if batch.meters.is_empty():
		_batches.erase(meter.batch_script)


## Measures every meter. Call it once per tick, before any monitor's [code]process_tick()[/code].
static func process_tick() -> void:
	SafeZoneLayer.restore_layers()
	var error := SafeZoneLayer.take_error()
	if error and monitors:
		monitors.values()[0].error_found.emit(error)
	SafeZoneRegistry.update_shapes(_find_zone_monitors)
	SafeZoneRegistry.update_motion()
	SafeGroupIndex.refresh_polled_indexes()
	apply_scene_changes()
	SafeSetupChecks.update_checks()
	for script in _batches:
		_batches[script].measure_rows(0, _batches[script].meters.size())


## Returns the error of a zone that may have missed [param controller], or an empty string.
static func find_zone_error(controller: Node) -> String:
	var arena := SafeArenas.find_tiled_arena(controller) if controller else null
	SafeZoneLayer.check_arena(arena, SafeZoneRegistry.GROUP)
	return SafeZoneLayer.take_error()


## Passes new cost nodes and the zones' state to the monitors.
static func apply_scene_changes() -> void:
	SafeZoneRegistry.scan_pending_zones()
	var has_zones := not SafeZoneRegistry.zones.is_empty()
	if _has_zones != has_zones:
		_has_zones = has_zones
		for controller in monitors:
			monitors[controller].set_has_zones(has_zones)
	if _monitors_by_ancestor.is_empty() and monitors:
		_index_monitors()
	for cost_node in SafeCostRegistry.pending_nodes:
		var node := cost_node
		while node and node not in _monitors_by_ancestor:
			node = node.get_parent()
		for monitor: RefCounted in _monitors_by_ancestor.get(node, []):
			monitor.add_cost_node(cost_node)
	SafeCostRegistry.pending_nodes.clear()


static func _find_zone_monitors(zone: Node) -> Array:
	var arena := SafeArenas.find_tiled_arena(zone)
	if arena == null or _monitors_by_ancestor.is_empty():
		return monitors.values()
	return _monitors_by_ancestor.get(arena, []) + _untiled_monitors


static func _index_monitors() -> void:
	_untiled_monitors = []
	for controller in monitors:
		if SafeArenas.find_tiled_arena(controller) == null:
			_untiled_monitors.append(monitors[controller])
		var node := controller
		while node:
			_monitors_by_ancestor.get_or_add(node, []).append(monitors[controller])
			node = node.get_parent()
	for cost_node in Engine.get_main_loop().get_nodes_in_group(SafeCostRegistry.GROUP):
		SafeCostRegistry.pending_nodes[cost_node] = true
