extends Node
## A body that moves along x at 0.1 units per tick, where a unit is a metre or 100 pixels. --flat
## makes it 2D, and --rigid a rigid body. Each agent has its own lane.

var is_2d := SafeArgs.has("flat")
var body: Node
var controller: Node


func _ready() -> void:
	body = add_node("RigidBody" if SafeArgs.has("rigid") else "CharacterBody", self, 0.0)
	if SafeArgs.has("rigid"):
		body.gravity_scale = 0.0
		body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
	for offset in SafeArgs.integer("shapes", 1):
		add_box(body, 0.24, -0.1 * offset)
	add_controller()


func add_controller() -> void:
	var script := GDScript.new()
	script.source_code = (
		"""extends SafeAIController%s
var world: Node
func get_obs() -> Dictionary: return {"obs": world.get_observation()}
func get_action_space() -> Dictionary: return {"a": {"size": 2, "action_type": "discrete"}}
func set_action(_action: Dictionary) -> void: world.apply_action()
func reset() -> void: world.reset_world()
"""
		% ("2D" if is_2d else "3D")
	)
	script.reload()
	controller = script.new()
	controller.world = self
	controller.reset_after = SafeArgs.integer("limit", 40)
	body.add_child(controller)


func _physics_process(_delta: float) -> void:
	if not SafeArgs.has("rigid"):
		body.move_and_collide(to_x_vector(0.1))


func get_observation() -> Array:
	return [to_units(body.position.x)]


func apply_action() -> void:
	pass


func reset_world() -> void:
	body.position = to_lane_position(0.0)
	if SafeArgs.has("rigid"):
		body.linear_velocity = to_x_vector(6.0)


func to_units(length: float) -> float:
	return length / 100.0 if is_2d else length


func to_x_vector(x: float) -> Variant:
	return Vector2(100.0 * x, 0.0) if is_2d else Vector3(x, 0.0, 0.0)


func to_lane_position(x: float) -> Variant:
	var lane: float = 5.0 * get_meta("index")
	return to_x_vector(x) + (Vector2(0.0, 100.0 * lane) if is_2d else Vector3(0.0, 0.0, lane))


func add_node(type: String, parent: Node, x: float) -> Node:
	var node: Node = ClassDB.instantiate(type + ("2D" if is_2d else "3D"))
	node.position = to_lane_position(x) if parent == self else to_x_vector(x)
	parent.add_child(node)
	return node


func add_box(parent: Node, side: float, x := 0.0) -> void:
	var box: Resource = RectangleShape2D.new() if is_2d else BoxShape3D.new()
	box.size = Vector2.ONE * side * 100.0 if is_2d else Vector3.ONE * side
	add_node("CollisionShape", parent, x).shape = box
