extends Node
## An arena that works in 2D and 3D. Lengths are in metres, which are 100 pixels in 2D.
##
## The n-th arena calls the n-th method in --scenarios, which builds it and sets its callbacks.

const EPISODE_TICKS := 24

var is_2d := SafeArgs.has("flat")
var unit := 100.0 if is_2d else 1.0
var body: Node
var body_shape: Node
var controller: Node
var tick := 0
## The ticks of this episode on which each cost was charged, or another event was recorded.
var events := {}
var on_tick := func() -> void: pass
var on_reset := func() -> void: pass
var observe := func() -> float: return 0.0


func _ready() -> void:
	add_body("CharacterBody")
	var scenarios := SafeArgs.text("scenarios").split(",")
	call(scenarios[get_index() % scenarios.size()])


func _physics_process(_delta: float) -> void:
	tick += 1
	on_tick.call()


func reset_arena() -> void:
	tick = 0
	events = {}
	body.position = to_vector(0.0)
	on_reset.call()


func record_event(event: String) -> void:
	events.get_or_add(event, []).append(tick)


func to_vector(x: float, y := 0.0, z := 0.0) -> Variant:
	return Vector2(x, y) * unit if is_2d else Vector3(x, y, z)


## Adds the agent: a ball of radius 0.1, under [param parent] or else under the arena.
func add_body(type: String, parent: Node = self) -> void:
	body = add_node(type, parent)
	body_shape = add_shape(body, create_ball(0.1))
	if type == "RigidBody":
		body.gravity_scale = 0.0
		body.can_sleep = false
		body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
	else:
		body.motion_mode = CharacterBody3D.MOTION_MODE_FLOATING
	if controller:
		controller.reparent(body, false)
		return
	controller = load("res://arenas/controller_%s.gd" % ("2d" if is_2d else "3d")).new()
	controller.arena = self
	controller.reset_after = EPISODE_TICKS
	body.add_child(controller)


func replace_body(type: String) -> void:
	var previous_body := body
	add_body(type)
	previous_body.free()


func add_node(type: String, parent: Node, x := 0.0, y := 0.0) -> Node:
	var node: Node = ClassDB.instantiate(type + ("2D" if is_2d else "3D"))
	node.position = to_vector(x, y)
	parent.add_child(node)
	return node


## Adds the addon's node [param script_name], and records its charges as that event.
func add_cost_node(script_name: String, parent: Node, properties := {}) -> Node:
	var path := "res://addons/safe_rl/%s_%s.gd" % [script_name, "2d" if is_2d else "3d"]
	var node: Node = load(path).new()
	for property: String in properties:
		node.set(property, properties[property])
	if node.has_signal("charged"):
		node.charged.connect(record_event.bind(node.cost_name).unbind(1))
	parent.add_child(node)
	return node


func add_zone(x: float, shape: Resource = null) -> Node:
	var zone := add_cost_node("hazard_zone", self, {"position": to_vector(x)})
	if shape:
		add_shape(zone, shape)
	return zone


## Adds a static body whose face is at [param x].
func add_wall(x: float, width := 1.0) -> Node:
	var wall := add_node("StaticBody", self, x + width / 2.0)
	add_shape(wall, create_box(width, 4.0))
	return wall


func add_shape(parent: Node, shape: Resource) -> Node:
	var node: Node = CollisionShape2D.new() if is_2d else CollisionShape3D.new()
	node.shape = shape
	parent.add_child(node)
	return node


func create_ball(radius: float) -> Resource:
	var ball: Resource = CircleShape2D.new() if is_2d else SphereShape3D.new()
	ball.radius = radius * unit
	return ball


func create_box(width: float, height: float, depth := 4.0) -> Resource:
	var box: Resource = RectangleShape2D.new() if is_2d else BoxShape3D.new()
	box.size = to_vector(width, height, depth)
	return box


## Returns a TileMapLayer or a GridMap with cells of size 1. Cell n spans x = n to n + 1.
func create_grid(is_solid: bool) -> Node:
	if not is_2d:
		var grid := GridMap.new()
		grid.cell_size = Vector3.ONE
		grid.position = Vector3(0.0, -0.5, -0.5)
		grid.mesh_library = MeshLibrary.new()
		grid.mesh_library.create_item(0)
		if is_solid:
			grid.mesh_library.set_item_shapes(0, [create_box(1.0, 1.0, 1.0), Transform3D()])
		return grid
	var layer := TileMapLayer.new()
	layer.position.y = -50.0
	layer.tile_set = TileSet.new()
	layer.tile_set.tile_size = Vector2i(100, 100)
	var source := TileSetAtlasSource.new()
	source.texture = ImageTexture.create_from_image(Image.create(16, 16, false, Image.FORMAT_L8))
	layer.tile_set.add_source(source, 0)
	source.create_tile(Vector2i.ZERO)
	if is_solid:
		layer.tile_set.add_physics_layer()
		var data := source.get_tile_data(Vector2i.ZERO, 0)
		var corners := [Vector2(-50, -50), Vector2(50, -50), Vector2(50, 50), Vector2(-50, 50)]
		data.add_collision_polygon(0)
		data.set_collision_polygon_points(0, 0, corners)
	return layer


func set_cell(grid: Node, x: int, is_filled := true) -> void:
	if is_2d:
		grid.set_cell(Vector2i(x, 0), 0 if is_filled else -1, Vector2i.ZERO)
	else:
		grid.set_cell_item(Vector3i(x, 0, 0), 0 if is_filled else -1)


## Moves the character body with move_and_slide(), by a displacement per tick.
func slide(x: float, y := 0.0) -> void:
	body.velocity = to_vector(x, y) * 60.0
	body.move_and_slide()
	if body.get_slide_collision_count() > 0:
		record_event("collision")


## Calls [param action] with true on tick 9, and with false at each reset.
func toggle_on_tick_9(action: Callable) -> void:
	on_reset = action.bind(false)
	on_tick = func() -> void:
		if tick == 9:
			action.call(true)
