extends RefCounted
## Detects edits to the cells of a TileMapLayer or a GridMap, which emit no signal.
##
## A small map is compared whole on each tick. In a large one, each tick compares the cells near
## the agents, and the whole map is compared so seldom that the time does not grow with its size.

const SafeBounds := preload("../../physics/bounds.gd")
const SafeSourceShapes := preload("source_shapes.gd")

## Comparing this many cells natively takes about as long as reading those near one agent.
const CELLS_PER_AGENT := 1024
## Reading one cell from a script takes about as long as comparing this many natively.
const CELL_READ_COST := 16

var _source: Node
var _data: Variant
var _cell_count: int
## For a large map: the content of each used cell, and how far a cell's shapes can extend.
var _cells := {}
var _cell_radius := 0.0
var _unverified_tick_count := 0


func _init(source: Node) -> void:
	_source = source
	_data = _read_data()
	var used_cells: Array = source.get_used_cells()
	_cell_count = used_cells.size()
	if _cell_count > CELLS_PER_AGENT:
		_cell_radius = SafeSourceShapes.compute_cell_radius(source)
		for cell: Variant in used_cells:
			_cells[cell] = _read_cell(cell)


## Whether an edit may affect an agent of [param monitors]. Call it once per tick.
func has_changed_near(monitors: Array) -> bool:
	_unverified_tick_count += 1
	if _cell_count <= CELLS_PER_AGENT * maxi(1, monitors.size()) * _unverified_tick_count:
		return has_changed()
	for monitor: RefCounted in monitors:
		if _has_changed_in(monitor.compute_swept_bounds()):
			return true
	return false


## Compares the whole map, unless that has been done in this tick.
func has_changed() -> bool:
	if _unverified_tick_count == 0:
		return false
	_unverified_tick_count = 0
	return not is_instance_valid(_source) or _read_data() != _data


func _has_changed_in(bounds: AABB) -> bool:
	var is_2d := _source is TileMapLayer
	var to_local: Variant = _source.global_transform.affine_inverse()
	var local_bounds: AABB = (
		SafeBounds.from_rect(to_local * SafeBounds.to_rect(bounds)) if is_2d else to_local * bounds
	)
	local_bounds = local_bounds.grow(_cell_radius)
	var first := Vector3i.MAX
	var last := Vector3i.MIN
	for index in range(0, 8, 2 if is_2d else 1):
		var cell := _to_cell(local_bounds.get_endpoint(index))
		first = first.min(cell)
		last = last.max(cell)
	var size := Vector3(last - first) + Vector3.ONE
	if size.x * size.y * size.z * CELL_READ_COST > _cell_count:
		return has_changed()
	for x in range(first.x, last.x + 1):
		for y in range(first.y, last.y + 1):
			for z in range(first.z, last.z + 1):
				var cell: Variant = Vector3i(x, y, z)
				if is_2d:
					cell = Vector2i(x, y)
				if _read_cell(cell) != _cells.get(cell):
					return true
	return false


func _to_cell(point: Vector3) -> Vector3i:
	if _source is GridMap:
		return _source.local_to_map(point)
	var cell: Vector2i = _source.local_to_map(Vector2(point.x, point.y))
	return Vector3i(cell.x, cell.y, 0)


func _read_data() -> Variant:
	return _source.tile_map_data if _source is TileMapLayer else _source.get(&"data")


## Returns null for an empty cell.
func _read_cell(cell: Variant) -> Variant:
	if cell is Vector3i:
		var item: int = _source.get_cell_item(cell)
		if item == GridMap.INVALID_CELL_ITEM:
			return null
		return Vector2i(item, _source.get_cell_item_orientation(cell))
	var source_id: int = _source.get_cell_source_id(cell)
	if source_id < 0:
		return null
	var coordinates: Vector2i = _source.get_cell_atlas_coords(cell)
	var alternative: int = _source.get_cell_alternative_tile(cell)
	return Vector4i(source_id, coordinates.x, coordinates.y, alternative)
