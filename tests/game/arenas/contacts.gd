extends "arena.gd"
## Contact scenarios. The event "collision" is a tick on which Godot reported one to the game.

var _step: Variant


func bounce_with_velocity() -> void:
	_add_bouncing_body()
	on_reset = func() -> void: body.velocity = to_vector(0.25, 0.05) * 60.0
	on_tick = func() -> void: body.velocity = _move_and_bounce(body.velocity / 60.0) * 60.0


func bounce_without_velocity() -> void:
	_add_bouncing_body()
	on_reset = func() -> void: _step = to_vector(0.25, 0.05)
	on_tick = func() -> void: _step = _move_and_bounce(_step)


func turn_before_wall() -> void:
	_add_bouncing_body()
	on_tick = func() -> void: body.move_and_collide(to_vector(0.25 if tick <= 3 else -0.25))


## Slides along the wall and off its end within one tick.
func graze_wall() -> void:
	add_cost_node("contact_cost", body)
	add_wall(1.0, 0.08)
	on_reset = func() -> void: body.position = to_vector(0.85, 1.7)
	on_tick = func() -> void: slide(0.3 * int(tick == 2), 1.2 * int(tick == 2))


func walk_into_cell() -> void:
	add_cost_node("contact_cost", body)
	_add_solid_cell()
	on_tick = slide.bind(0.125)


func roll_into_cell_of_other_layer() -> void:
	replace_body("RigidBody")
	add_cost_node("contact_cost", body, {"collision_mask": 2})
	_add_solid_cell()
	on_tick = func() -> void: body.linear_velocity = to_vector(7.5)


func swap_shape() -> void:
	add_cost_node("contact_cost", body)
	add_wall(0.7)
	toggle_on_tick_9(
		func(is_on: bool) -> void: body_shape.shape = create_ball(0.1 + 0.7 * int(is_on))
	)


## Rises through a one-way platform until tick 16, then falls onto it.
func jump_onto_one_way_platform() -> void:
	var platform := add_node("StaticBody", self, 0.0, -0.5)
	add_shape(platform, create_box(2.0, 0.16)).one_way_collision = true
	_add_jumping_body(0.05)


func jump_onto_one_way_tile() -> void:
	var layer := create_grid(true)
	var source: TileSetAtlasSource = layer.tile_set.get_source(0)
	source.get_tile_data(Vector2i.ZERO, 0).set_collision_polygon_one_way(0, 0, true)
	layer.position = Vector2(-50.0, -130.0)
	set_cell(layer, 0)
	add_child(layer)
	_add_jumping_body(0.1)


func _add_jumping_body(step: float) -> void:
	add_cost_node("contact_cost", body)
	on_tick = func() -> void: slide(0.0, -step if tick <= 16 else 0.045)


func _add_bouncing_body() -> void:
	add_cost_node("contact_cost", body)
	add_wall(1.0)


func _add_solid_cell() -> void:
	var grid := create_grid(true)
	set_cell(grid, 1)
	add_child(grid)


## The bounce from Godot's manual. Returns the next tick's displacement.
func _move_and_bounce(step: Variant) -> Variant:
	var collision: RefCounted = body.move_and_collide(step)
	if collision == null:
		return step
	record_event("collision")
	body.move_and_collide(collision.get_remainder().bounce(collision.get_normal()))
	return step.bounce(collision.get_normal())
