# gdlint: disable=max-public-methods
extends "arena.gd"
## Hazard zone scenarios. A thin zone spans x = 0.97 to 1.03, which steps of 0.4 never overlap.


func cross_by_slide() -> void:
	_add_thin_zone(1.0)
	on_tick = slide.bind(0.4)


func cross_by_position() -> void:
	_add_thin_zone(1.0)
	on_tick = func() -> void: body.position += to_vector(0.4)


## The first step cannot be told from a teleport until the second follows it.
func cross_on_first_tick() -> void:
	_add_thin_zone(0.2)
	on_tick = func() -> void: body.position += to_vector(0.4)


func cross_as_rigid_body() -> void:
	replace_body("RigidBody")
	_add_thin_zone(1.0)
	on_reset = func() -> void: body.linear_velocity = to_vector(24.0)


func cross_then_respawn() -> void:
	_add_thin_zone(1.0)
	on_tick = func() -> void:
		slide(0.4 if tick <= 3 else 0.0)
		if tick == 3:
			body.position = to_vector(0.0)


func teleport_over_zone() -> void:
	_add_thin_zone(1.0)
	on_tick = func() -> void:
		slide(0.01)
		if tick in [5, 10]:
			body.position = to_vector(2.0 if tick == 5 else 0.0)


func zone_crosses_body() -> void:
	var zone := _add_thin_zone(1.8)
	on_reset = func() -> void: zone.position = to_vector(1.8)
	on_tick = func() -> void: zone.position -= to_vector(0.4)


func zone_teleports_over_body() -> void:
	var zone := _add_thin_zone(1.0)
	toggle_on_tick_9(func(is_on: bool) -> void: zone.position = to_vector(-1.0 if is_on else 1.0))


## The blade points at the body halfway through ticks 3, 9, 15 and 21.
func spin_blade() -> void:
	_add_blade(false, 1, 2.5)


func spin_blade_on_pivot() -> void:
	_add_blade(true, 1, 2.5)


## The first step cannot be told from a snap until the second follows it.
func spin_blade_from_rest() -> void:
	_add_blade(false, 9, 0.5)


func spin_blade_out_of_reach() -> void:
	_add_blade(true, 1, 2.5).position = to_vector(-2.4)


func snap_blade_over_body() -> void:
	var pivot := _add_blade(false, EPISODE_TICKS + 1, 0.5)
	toggle_on_tick_9(func(is_on: bool) -> void: _set_angle(pivot, 0.5 if is_on else -0.5))


func zone_crosses_body_from_rest() -> void:
	var zone := _add_thin_zone(0.2)
	on_reset = func() -> void: zone.position = to_vector(0.2)
	on_tick = func() -> void: zone.position -= to_vector(0.4 if tick >= 9 else 0.0)


func swap_shape() -> void:
	_add_thin_zone(0.7)
	toggle_on_tick_9(func(is_on: bool) -> void: body_shape.shape = create_ball(_get_radius(is_on)))


func resize_shape() -> void:
	_add_thin_zone(0.7)
	toggle_on_tick_9(func(is_on: bool) -> void: body_shape.shape.radius = _get_radius(is_on) * unit)


func move_shape() -> void:
	_add_thin_zone(0.7)
	toggle_on_tick_9(func(is_on: bool) -> void: body_shape.position = to_vector(0.7 * int(is_on)))


func scale_body() -> void:
	_add_thin_zone(0.7)
	var scale: Variant = body.scale
	toggle_on_tick_9(func(is_on: bool) -> void: body.scale = scale * (8.0 if is_on else 1.0))


func add_second_shape() -> void:
	_add_thin_zone(0.7)
	var set_shape := func(is_on: bool) -> void:
		if is_on:
			add_shape(body, create_box(2.0, 0.1, 0.1)).name = "Added"
		elif body.has_node("Added"):
			body.get_node("Added").free()
	toggle_on_tick_9(set_shape)


func enable_shape() -> void:
	_add_thin_zone(0.0)
	toggle_on_tick_9(func(is_on: bool) -> void: body_shape.disabled = not is_on)


func clear_zone_layer() -> void:
	var zone := _add_thin_zone(0.0)
	on_tick = func() -> void:
		if is_2d:
			(zone as Area2D).collision_layer = 0
		else:
			(zone as Area3D).collision_layer = 0


func set_layer_in_zone_script() -> void:
	var script := GDScript.new()
	script.source_code = (
		"extends SafeHazardZone%s\nfunc _physics_process(_delta): collision_layer = 4"
		% ("2D" if is_2d else "3D")
	)
	script.reload()
	var zone: Node = script.new()
	zone.charged.connect(record_event.bind("hazard").unbind(1))
	add_shape(zone, create_ball(0.5))
	add_child(zone)


func add_zone_later() -> void:
	var set_zone := func(is_on: bool) -> void:
		if is_on:
			_add_thin_zone(0.0).name = "Added"
		elif has_node("Added"):
			get_node("Added").free()
	toggle_on_tick_9(set_zone)


func move_zone_shape() -> void:
	var node := add_shape(add_zone(3.0), create_ball(0.2))
	toggle_on_tick_9(func(is_on: bool) -> void: node.position = to_vector(-3.0 * int(is_on)))


## No signal or notification reports this call, and it is undone within the episode.
func call_shape_owner_setter() -> void:
	var zone := add_zone(3.0, create_ball(0.2))
	var transform: Variant = zone.shape_owner_get_transform(0)
	on_tick = func() -> void:
		if tick in [9, 12]:
			var offset: Variant = to_vector(-3.0 if tick == 9 else 0.0)
			zone.shape_owner_set_transform(0, transform.translated(offset))


func scale_zone() -> void:
	var zone := add_zone(3.0, create_ball(0.2))
	var scale: Variant = zone.scale
	toggle_on_tick_9(func(is_on: bool) -> void: zone.scale = scale * (16.0 if is_on else 1.0))


func enable_zone_shape() -> void:
	var node := add_shape(add_zone(0.0), create_ball(0.2))
	toggle_on_tick_9(func(is_on: bool) -> void: node.disabled = not is_on)


func add_zone_shape() -> void:
	var zone := add_zone(3.0, create_ball(0.2))
	var set_shape := func(is_on: bool) -> void:
		if is_on:
			add_shape(zone, create_ball(0.2)).position = to_vector(-3.0)
		elif zone.get_child_count() > 1:
			zone.get_child(1).free()
	toggle_on_tick_9(set_shape)


func resize_zone_shape() -> void:
	var shape := create_ball(0.2)
	add_zone(3.0, shape)
	toggle_on_tick_9(func(is_on: bool) -> void: shape.radius = (4.0 if is_on else 0.2) * unit)


func swap_zone_shape() -> void:
	var shapes := [create_ball(0.2), create_ball(4.0)]
	var node := add_shape(add_zone(3.0), shapes[0])
	toggle_on_tick_9(func(is_on: bool) -> void: node.shape = shapes[int(is_on)])


## No shape's reference count changes.
func exchange_zone_shapes() -> void:
	var shapes := [create_ball(0.2), create_ball(4.0)]
	var near_node := add_shape(add_zone(3.0), shapes[0])
	var far_node := add_shape(add_zone(-6.0), shapes[1])
	var set_shapes := func(is_on: bool) -> void:
		near_node.shape = shapes[int(is_on)]
		far_node.shape = shapes[1 - int(is_on)]
	toggle_on_tick_9(set_shapes)


func enlarge_body_far_from_zone() -> void:
	add_zone(3.0, create_ball(0.2))
	var scale: Variant = body.scale
	toggle_on_tick_9(func(is_on: bool) -> void: body.scale = scale * (32.0 if is_on else 1.0))


func swap_shape_far_from_zone() -> void:
	add_zone(3.0, create_ball(0.2))
	var shapes := [create_ball(0.1), create_ball(4.0)]
	toggle_on_tick_9(func(is_on: bool) -> void: body_shape.shape = shapes[int(is_on)])


func cross_small_zone_from_afar() -> void:
	add_zone(8.5, create_ball(0.2))
	on_tick = slide.bind(1.0)


func walk_from_zone_to_zone() -> void:
	add_zone(1.0, create_ball(0.2))
	add_shape(
		add_cost_node("hazard_zone", self, {"cost_name": &"other", "position": to_vector(1.375)}),
		create_ball(0.2)
	)
	on_tick = slide.bind(0.125)


func overlap_many_zones() -> void:
	var crowded_zone := _add_thin_zone(0.0)
	for _index in 40:
		add_shape(crowded_zone, create_ball(0.2))
	add_shape(add_cost_node("hazard_zone", self, {"cost_name": &"other"}), create_ball(0.2))


func nest_under_shapeless_area() -> void:
	_add_thin_zone(0.1)
	controller.reparent(add_node("Area", body))


func walk_over_cells() -> void:
	_add_cell_zone(false)
	on_tick = slide.bind(0.125)


func walk_into_solid_cell() -> void:
	_add_cell_zone(true)
	on_tick = slide.bind(0.125)


func paint_cell_later() -> void:
	var grid := _add_cell_zone(false)
	toggle_on_tick_9(func(is_on: bool) -> void: set_cell(grid, 0, is_on))


## Only the cells near the body are compared on every tick.
func paint_cell_in_large_map() -> void:
	var grid := _add_cell_zone(false)
	for index in 3200:
		if is_2d:
			grid.set_cell(Vector2i(index % 8 - 4, 3 + (index >> 3)), 0, Vector2i.ZERO)
		else:
			grid.set_cell_item(Vector3i(index % 8 - 4, 3 + (index >> 3), 0), 0)
	toggle_on_tick_9(func(is_on: bool) -> void: set_cell(grid, 0, is_on))


func stand_in_trimesh() -> void:
	var mesh := BoxMesh.new()
	mesh.size = Vector3.ONE * 4.0
	add_zone(0.0, mesh.create_trimesh_shape())


func swap_zone_shape_to_trimesh() -> void:
	var mesh := BoxMesh.new()
	mesh.size = Vector3.ONE * 4.0
	var shapes := [create_ball(0.1), mesh.create_trimesh_shape()]
	var node := add_shape(add_zone(1.0), shapes[0])
	toggle_on_tick_9(func(is_on: bool) -> void: node.shape = shapes[int(is_on)])


func stand_under_open_trimesh() -> void:
	var plane := PlaneMesh.new()
	plane.size = Vector2.ONE * 8.0
	var zone := add_zone(0.0, plane.create_trimesh_shape())
	zone.position.y = 1.0
	zone.rotation.x = 0.4


## The body starts in a cavity of radius 0.45, and walks into the solid around it.
func walk_out_of_csg_cavity() -> void:
	var block := CSGBox3D.new()
	block.size = Vector3.ONE * 8.0
	var cavity := CSGBox3D.new()
	cavity.size = Vector3.ONE * 0.9
	cavity.operation = CSGShape3D.OPERATION_SUBTRACTION
	block.add_child(cavity)
	add_zone(0.0).add_child(block)
	on_tick = slide.bind(0.125)


func stand_in_csg_visual() -> void:
	var visual := CSGBox3D.new()
	visual.size = Vector3.ONE * 4.0
	_add_thin_zone(1.0).add_child(visual)


func _add_thin_zone(x: float) -> Node:
	return add_zone(x, create_box(0.06, 4.0))


## Adds a thin blade from 1.8 to 2.2 m around a pivot 2 m from the body, and returns the pivot. It
## turns by 60 degrees a tick from [param first_tick], and needs [param lead_ticks] to the body.
func _add_blade(is_pivot_separate: bool, first_tick: int, lead_ticks: float) -> Node:
	var zone := add_zone(-2.0)
	var shape_node := add_shape(zone, create_box(0.4, 0.02))
	var pivot := zone
	if is_pivot_separate:
		pivot = add_node("Marker", self, -2.0)
		zone.reparent(pivot)
	(zone if is_pivot_separate else shape_node).position = to_vector(2.0)
	on_reset = _set_angle.bind(pivot, -lead_ticks * TAU / 6.0)
	on_tick = func() -> void:
		_set_angle(pivot, (maxi(0, tick + 1 - first_tick) - lead_ticks) * TAU / 6.0)
	return pivot


func _set_angle(node: Node, angle: float) -> void:
	node.set(&"rotation", angle if is_2d else Vector3(0.0, 0.0, angle))


## A zone with one cell, from x = 1 to 2.
func _add_cell_zone(is_solid: bool) -> Node:
	var grid := create_grid(is_solid)
	set_cell(grid, 1)
	add_zone(0.0).add_child(grid)
	return grid


static func _get_radius(is_large: bool) -> float:
	return 0.8 if is_large else 0.1
