extends "probe_batch.gd"

var _nodes: Array[Node3D] = []
var _spaces: Array[PhysicsDirectSpaceState3D] = []
var _shape_transforms: Array[Transform3D] = []
var _bounds_centres := PackedVector3Array()
var _last_positions := PackedVector3Array()
var _query := PhysicsShapeQueryParameters3D.new()


func _init() -> void:
	super()
	_columns += [_nodes, _spaces, _shape_transforms, _bounds_centres, _last_positions]
	_position_column = _last_positions
	SafeZoneProbe.configure_query(_query)
	_query.shape = SphereShape3D.new()
	_query.shape.radius = 1.0


func measure_rows(first_row: int, end_row: int) -> void:
	var zone_travel := SafeZoneRegistry.max_travel
	# The broad phase does not detect the interior of a closed mesh.
	var has_mesh_volumes := SafeZoneRegistry.mesh_volumes.has_volumes()
	for row in range(first_row, end_row):
		# Godot emits no signal when a shape is added, moved or replaced.
		var body_rid := _body_rids[row]
		if not body_rid:
			meters[row].shapes.refresh_bounds()
		elif (
			PhysicsServer3D.body_get_shape_count(body_rid) != 1
			or PhysicsServer3D.body_get_shape(body_rid, 0) != _shape_rids[row]
			or PhysicsServer3D.body_get_shape_transform(body_rid, 0) != _shape_transforms[row]
		):
			meters[row].shapes.update_bounds()
		var transform := _nodes[row].get_global_transform()
		var position := transform.origin
		var start := _last_positions[row]
		var distance := start.distance_to(position)
		var last_distance := _last_distances[row]
		_last_positions[row] = position
		_last_distances[row] = distance
		var scale := transform.basis.get_scale().abs()
		# The change in distance covers a path that is not straight, such as a slide along a wall.
		var detour := absf(distance - last_distance)
		var radius := (
			_bounds_radii[row] * scale[scale.max_axis_index()]
			+ 0.5 * distance
			+ detour
			+ zone_travel
		)
		var centre := transform * _bounds_centres[row] + 0.5 * (start - position)
		var sphere := Transform3D(Basis.IDENTITY * radius, centre)
		if (
			_has_history[row]
			and not has_mesh_volumes
			and meters[row].measure_same_zone(transform, sphere)
		):
			continue
		_query.set_transform(sphere)
		var hits := _spaces[row].intersect_shape(_query, SafeZoneProbe.MAX_HITS)
		if hits or has_mesh_volumes or _has_history[row]:
			_has_history[row] = meters[row].measure_hits(
				hits, _query, transform, start, last_distance
			)


func _load_row(meter: SafeMeter) -> void:
	super(meter)
	var shapes: SafeZoneProbe.SafeBodyShapes = meter.shapes
	_nodes[meter.row] = shapes.moving_node
	_spaces[meter.row] = meter.space
	_bounds_centres[meter.row] = shapes.bounds_centre
	if shapes.has_one_shape:
		_shape_transforms[meter.row] = shapes.shape_transform
