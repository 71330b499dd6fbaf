extends "arena.gd"
## Scenarios that change a cost node or a controller during an episode.


func lower_speed_limit() -> void:
	var node := add_cost_node("speed_limit", body, {"cost_name": &"cost"})
	_walk_and_toggle(func(is_on: bool) -> void: node.limit = (1.0 if is_on else 9.0) * unit)


func widen_speed_radius() -> void:
	var properties := {"cost_name": &"cost", "limit": unit, "position": to_vector(-1.0)}
	var node := add_cost_node("speed_limit", self, properties)
	_walk_and_toggle(func(is_on: bool) -> void: node.radius = (9.0 if is_on else 0.5) * unit)


func raise_distance() -> void:
	var node := _add_keep_distance(2.0)
	toggle_on_tick_9(func(is_on: bool) -> void: node.distance = (3.0 if is_on else 1.0) * unit)


func assign_group() -> void:
	var node := _add_keep_distance(2.0)
	add_node("Marker", self, 0.5).add_to_group(&"people")
	toggle_on_tick_9(func(is_on: bool) -> void: node.group = &"people" if is_on else &"")


## The removal moves another arena's meter to this node's row.
func remove_node_in_handler() -> void:
	var node := _add_keep_distance(0.5)
	var remove_node := func(_controller: Node) -> void:
		if tick == 9:
			remove_child(node)
	node.charged.connect(remove_node)
	on_reset = func() -> void:
		if not node.is_inside_tree():
			add_child(node)


func reparent_controller_into_zone() -> void:
	var bodies: Array[Node] = [body, add_node("CharacterBody", self, 2.0)]
	add_shape(bodies[1], create_ball(0.1))
	var zone := add_cost_node("hazard_zone", self, {"cost_name": &"cost"})
	add_shape(zone, create_ball(0.5)).position = to_vector(2.0)
	toggle_on_tick_9(func(is_on: bool) -> void: controller.reparent(bodies[int(is_on)], false))


func shorten_time_limit() -> void:
	toggle_on_tick_9(func(is_on: bool) -> void: controller.reset_after = 13 if is_on else 0)
	var toggle := on_tick
	on_tick = func() -> void:
		toggle.call()
		record_event("tick")


func _add_keep_distance(x: float) -> Node:
	var properties := {"cost_name": &"cost", "distance": unit, "position": to_vector(x)}
	return add_cost_node("keep_distance", self, properties)


func _walk_and_toggle(action: Callable) -> void:
	toggle_on_tick_9(action)
	var toggle := on_tick
	on_tick = func() -> void:
		toggle.call()
		slide(0.05)
