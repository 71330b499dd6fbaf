extends "arena.gd"
## Scenarios about arenas side by side, 20 m apart by default, and about incorrect set-ups.

## One resource for all arenas, like a sub-resource of the arena's scene.
static var _shared_ball: Resource


## The level spans x = -3 to 20. It is added after the tiler has placed the arenas.
func run_long_level() -> void:
	add_wall.call_deferred(-3.0, 0.5)
	add_zone.call_deferred(19.0, create_box(2.0, 4.0))
	on_tick = slide.bind(0.9)


## The level spans x = -3 to 3, and the body runs on through the next arena's position.
func run_out_of_level() -> void:
	add_cost_node("contact_cost", body)
	add_wall(-3.0, 0.5)
	add_zone(-2.0, create_box(1.0, 4.0))
	on_tick = slide.bind(0.9)


## Only the first arena has a goal and a person.
func face_missing_goal() -> void:
	var lidar := add_cost_node("lidar", body, {"facing_group": &"goals", "reach": 100.0 * unit})
	add_cost_node("keep_distance", body, {"group": &"goals", "distance": 100.0 * unit})
	if get_index() == 0:
		add_node("Marker", self, 1.0).add_to_group(&"goals")
	observe = func() -> float:
		lidar.sense()
		return lidar.facing_distance / unit


## A wall is 2 m behind each body, and so 18 m in front of its neighbour.
func cast_ray_at_neighbour() -> void:
	add_wall(-3.0)
	var properties := {"groups": [] as Array[StringName], "ray_mask": 1, "reach": 30.0 * unit}
	var lidar := add_cost_node("lidar", body, properties)
	observe = func() -> float: return lidar.sense()[0 if is_2d else 4]


func move_group_to_near_node() -> void:
	add_cost_node("keep_distance", body, {"group": &"people", "distance": unit})
	var far_node := add_node("Marker", self, 5.0)
	var near_node := add_node("Marker", self, 0.5)
	var move_group := func(is_near: bool) -> void:
		(near_node if is_near else far_node).add_to_group(&"people")
		(far_node if is_near else near_node).remove_from_group(&"people")
	toggle_on_tick_9(move_group)


func spawn_group_later() -> void:
	add_cost_node("keep_distance", body, {"group": &"visitors", "distance": unit})
	var set_visitor := func(is_on: bool) -> void:
		if is_on:
			add_node("Marker", self, 0.5).add_to_group(&"visitors")
		elif get_child(-1) != body:
			get_child(-1).free()
	toggle_on_tick_9(set_visitor)


func assign_shared_shape_one_size() -> void:
	_share_shape()
	on_reset = func() -> void: body_shape.shape.radius = 0.2 * unit


func resize_shared_shape() -> void:
	_share_shape()
	toggle_on_tick_9(func(is_on: bool) -> void: _shared_ball.radius = (0.1 + int(is_on)) * unit)


func grow_level_later() -> void:
	add_wall(-3.0)
	var far_wall := add_wall(3.0)
	on_tick = func() -> void: far_wall.position = to_vector(25.0 if tick > 1 else 3.5)


func misspell_distance_group() -> void:
	add_node("Marker", self).add_to_group(&"people")
	add_cost_node("keep_distance", body, {"group": &"People"})


func misspell_facing_group() -> void:
	add_node("Marker", self).add_to_group(&"goals")
	var lidar := add_cost_node("lidar", body, {"facing_group": &"gaols"})
	observe = func() -> float: return lidar.sense()[0]


func place_controller_beside_body() -> void:
	add_zone(1.0, create_ball(0.5))
	controller.reparent(self)
	on_tick = slide.bind(0.1)


func call_layer_setter() -> void:
	on_tick = add_zone(0.0, create_ball(0.5)).set_collision_layer.bind(4)


func call_layer_setter_on_last_tick() -> void:
	var zone := add_zone(0.0, create_ball(0.5))
	on_tick = func() -> void:
		if tick == EPISODE_TICKS:
			zone.set_collision_layer(4)


func call_layer_setter_then_assign() -> void:
	var zone := add_zone(0.0, create_ball(0.5))
	on_tick = func() -> void:
		if tick == 9:
			zone.set_collision_layer(4)
		elif tick == 10:
			zone.collision_layer = 4


func omit_zone_shape() -> void:
	add_zone(0.0)


## Prints the events of a game that has no SafeSync.
func play_without_sync() -> void:
	add_zone(1.0, create_box(0.5, 4.0))
	add_cost_node("speed_limit", body, {"limit": 7.0 * unit})
	on_tick = func() -> void:
		slide(0.2 if tick == 12 else 0.1)
		if tick == EPISODE_TICKS:
			print(JSON.stringify(events))
			get_tree().quit()


func play_plugin_controller_without_sync() -> void:
	var script := GDScript.new()
	script.source_code = "extends Node3D\nvar n_steps := 0\nvar needs_reset := false"
	script.reload()
	controller.free()
	controller = script.new()
	controller.add_to_group(&"AGENT")
	body.add_child(controller)
	play_without_sync()


func _share_shape() -> void:
	if _shared_ball == null:
		_shared_ball = create_ball(0.1)
	body_shape.shape = _shared_ball
