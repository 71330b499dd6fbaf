extends RefCounted
## Converts a TileMapLayer, a GridMap or a CSG node to collision shapes.

const SafeBounds := preload("../../physics/bounds.gd")

## The outline of a cell of size 1, by TileSet.TileShape. The hexagon's offset axis is horizontal.
const SQUARE: Array[Vector2] = [
	Vector2(-0.5, -0.5), Vector2(0.5, -0.5), Vector2(0.5, 0.5), Vector2(-0.5, 0.5)
]
const DIAMOND: Array[Vector2] = [
	Vector2(0.0, -0.5), Vector2(0.5, 0.0), Vector2(0.0, 0.5), Vector2(-0.5, 0.0)
]
const HEXAGON: Array[Vector2] = [
	Vector2(0.0, -0.5),
	Vector2(0.5, -0.25),
	Vector2(0.5, 0.25),
	Vector2(0.0, 0.5),
	Vector2(-0.5, 0.25),
	Vector2(-0.5, -0.25),
]
const TRANSPOSE := Transform2D(Vector2.DOWN, Vector2.RIGHT, Vector2.ZERO)

## Equal cells share their shapes, so that an unchanged cell compares equal after a rebuild.
static var _polygon_shapes: Dictionary[PackedVector2Array, Array] = {}
static var _box_shapes: Dictionary[Vector3, BoxShape3D] = {}


## Returns [code][shape, transform][/code] for each shape, in [param source]'s local space.
static func list_shapes(source: Node) -> Array[Array]:
	if source is TileMapLayer:
		return _list_tile_shapes(source)
	if source is GridMap:
		return _list_grid_shapes(source)
	if source.get_meshes().is_empty():
		return []
	var shape: ConcavePolygonShape3D = source.bake_collision_shape()
	if shape == null or shape.get_faces().is_empty():
		return []
	return [[shape, Transform3D.IDENTITY]]


## Returns a value that changes when [method list_shapes] does, except by an edit of a cell.
static func read_state(source: Node) -> Array:
	if source is TileMapLayer:
		return [source.enabled, source.tile_set]
	if source is GridMap:
		return [source.mesh_library, source.cell_size]
	# A CSG node creates a new mesh at each rebuild.
	return source.get_meshes()


## Returns how far the shapes of any tile or item can extend from its cell's centre.
static func compute_cell_radius(source: Node) -> float:
	if source is TileMapLayer:
		return _compute_tile_radius(source.tile_set) if source.tile_set else 0.0
	var radius: float = source.cell_size.length() / 2.0
	var library: MeshLibrary = source.mesh_library
	for item in library.get_item_list() if library else PackedInt32Array():
		var shapes := library.get_item_shapes(item)
		for index in range(0, shapes.size(), 2):
			var bounds := SafeBounds.compute_shape_bounds(shapes[index], shapes[index + 1])
			radius = maxf(radius, SafeBounds.compute_radius(bounds) * source.cell_scale)
	return radius


static func is_solid(source: Node) -> bool:
	if source is TileMapLayer:
		return (
			source.collision_enabled
			and source.tile_set != null
			and source.tile_set.get_physics_layers_count() > 0
		)
	return source.collision_layer != 0 and (source is GridMap or source.use_collision)


static func _compute_tile_radius(tile_set: TileSet) -> float:
	var radius := tile_set.tile_size.length() / 2.0
	for source_index in tile_set.get_source_count():
		var atlas := tile_set.get_source(tile_set.get_source_id(source_index)) as TileSetAtlasSource
		for tile_index in atlas.get_tiles_count() if atlas else 0:
			var tile := atlas.get_tile_id(tile_index)
			for index in atlas.get_alternative_tiles_count(tile):
				var data := atlas.get_tile_data(tile, atlas.get_alternative_tile_id(tile, index))
				for polygon in _list_tile_polygons(tile_set, data):
					for point in polygon:
						radius = maxf(radius, point.length())
	return radius


static func _list_tile_polygons(tile_set: TileSet, data: TileData) -> Array[PackedVector2Array]:
	var polygons: Array[PackedVector2Array] = []
	for physics_layer in tile_set.get_physics_layers_count() if data else 0:
		for index in data.get_collision_polygons_count(physics_layer):
			var points := data.get_collision_polygon_points(physics_layer, index)
			if points.size() >= 3:
				polygons.append(points)
	return polygons


static func _list_tile_shapes(layer: TileMapLayer) -> Array[Array]:
	var shapes: Array[Array] = []
	if not layer.enabled or layer.tile_set == null:
		return shapes
	for cell in layer.get_used_cells():
		var transform := Transform2D(0.0, layer.map_to_local(cell))
		for polygon in _list_cell_polygons(layer, cell):
			if polygon not in _polygon_shapes:
				var pieces := Geometry2D.decompose_polygon_in_convex(polygon)
				_polygon_shapes[polygon] = pieces.map(_create_convex_shape)
			for shape: Shape2D in _polygon_shapes[polygon]:
				shapes.append([shape, transform])
	return shapes


## Returns the tile's collision polygons, or the cell's outline if it has none.
static func _list_cell_polygons(layer: TileMapLayer, cell: Vector2i) -> Array[PackedVector2Array]:
	var tile_set := layer.tile_set
	var data := layer.get_cell_tile_data(cell)
	var flip := Vector2(
		-1.0 if layer.is_cell_flipped_h(cell) else 1.0,
		-1.0 if layer.is_cell_flipped_v(cell) else 1.0
	)
	var orientation := (
		(TRANSPOSE if layer.is_cell_transposed(cell) else Transform2D.IDENTITY).scaled(flip)
	)
	var polygons: Array[PackedVector2Array] = []
	for polygon in _list_tile_polygons(tile_set, data):
		polygons.append(orientation * polygon)
	if polygons:
		return polygons
	var outline := PackedVector2Array(SQUARE)
	if tile_set.tile_shape == TileSet.TILE_SHAPE_ISOMETRIC:
		outline = PackedVector2Array(DIAMOND)
	elif tile_set.tile_shape == TileSet.TILE_SHAPE_HEXAGON:
		outline = PackedVector2Array(HEXAGON)
		if tile_set.tile_offset_axis == TileSet.TILE_OFFSET_AXIS_VERTICAL:
			outline = TRANSPOSE * outline
	return [Transform2D.IDENTITY.scaled(tile_set.tile_size) * outline]


static func _create_convex_shape(points: PackedVector2Array) -> ConvexPolygonShape2D:
	var shape := ConvexPolygonShape2D.new()
	shape.set_point_cloud(points)
	return shape


## A cell has its item's collision shapes, or the cell's box if the item has none.
static func _list_grid_shapes(grid: GridMap) -> Array[Array]:
	if grid.cell_size not in _box_shapes:
		_box_shapes[grid.cell_size] = BoxShape3D.new()
		_box_shapes[grid.cell_size].size = grid.cell_size
	var item_ids := grid.mesh_library.get_item_list() if grid.mesh_library else PackedInt32Array()
	var shapes: Array[Array] = []
	for cell in grid.get_used_cells():
		var item := grid.get_cell_item(cell)
		var item_shapes := grid.mesh_library.get_item_shapes(item) if item in item_ids else []
		var centre := grid.map_to_local(cell)
		var transform := Transform3D(grid.get_cell_item_basis(cell) * grid.cell_scale, centre)
		for index in range(0, item_shapes.size(), 2):
			shapes.append([item_shapes[index], transform * item_shapes[index + 1]])
		if item_shapes.is_empty():
			shapes.append([_box_shapes[grid.cell_size], Transform3D(Basis.IDENTITY, centre)])
	return shapes
