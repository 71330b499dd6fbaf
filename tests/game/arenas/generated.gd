extends "arena.gd"
## Builds the n-th scene of the JSON file --scenes, which tests/support/cost_scenes.py describes.

var _scene: Dictionary
## The scene's rotation, which all its nodes share.
var _stage: Node
## Each moving node's description.
var _movers: Dictionary[Node, Dictionary] = {}


func _ready() -> void:
	_scene = JSON.parse_string(FileAccess.get_file_as_string(SafeArgs.text("scenes")))[get_index()]
	_stage = add_node("Node", self)
	_stage.rotation = _scene["angle"] if is_2d else Vector3(0.0, _scene["angle"], 0.0)
	add_body("RigidBody" if _scene["motion"] == "rigid" else "CharacterBody", _stage)
	body.collision_layer = 0
	body.collision_mask = 0
	_set_shape(body_shape, _scene["body"])
	for index: int in _scene["zones"].size():
		var zone := add_cost_node("hazard_zone", _stage, {"cost_name": "zone%d" % index})
		zone.monitoring = false
		_set_shape(add_shape(zone, null), _scene["zones"][index])
		_movers[zone] = _scene["zones"][index]
	for description: Dictionary in _scene["people"]:
		var person := add_node("Marker", _stage)
		person.add_to_group(&"people")
		_movers[person] = description
	add_cost_node("speed_limit", body, {"limit": _scene["speed_limit"] * unit})
	var properties := {"group": &"people", "distance": _scene["distance"] * unit}
	add_cost_node("keep_distance", body, properties)
	on_reset = _reset_scene
	on_tick = _advance_scene


func _reset_scene() -> void:
	_set_shape(body_shape, _scene["body"])
	_place_movers()
	if _scene["motion"] == "rigid":
		body.linear_velocity = to_vector(0.0)


func _advance_scene() -> void:
	_place_movers()
	if tick == _scene["swap_tick"]:
		_set_shape(body_shape, _scene["swapped_body"])
	var step: Variant = callv(&"to_vector", _scene["steps"][tick - 1])
	var global_step: Variant = step.rotated(_scene["angle"]) if is_2d else _stage.basis * step
	if tick == _scene["teleport_tick"]:
		body.position += callv(&"to_vector", _scene["teleport"])
	match _scene["motion"]:
		"position":
			body.position += step
		"collide":
			body.move_and_collide(global_step)
		"slide":
			body.velocity = global_step * 60.0
			body.move_and_slide()
		"rigid":
			body.force_update_transform()
			body.linear_velocity = global_step * 60.0


func _place_movers() -> void:
	for node in _movers:
		var step: Variant = callv(&"to_vector", _movers[node]["step"])
		node.position = callv(&"to_vector", _movers[node]["position"]) + step * tick


func _set_shape(node: Node, description: Dictionary) -> void:
	var scale: float = description["scale"]
	var radius: float = description["radius"] / scale
	var size: Array = description["half_size"].map(func(x: float) -> float: return 2.0 * x / scale)
	node.scale = to_vector(scale, scale, scale) / unit
	match description["kind"]:
		"ball":
			node.shape = create_ball(radius)
		"box":
			node.shape = callv(&"create_box", size)
		"capsule":
			var capsule: Resource = CapsuleShape2D.new() if is_2d else CapsuleShape3D.new()
			capsule.radius = radius * unit
			capsule.height = (size[1] + 2.0 * radius) * unit
			node.shape = capsule
		"mesh":
			node.shape = _create_mesh(callv(&"to_vector", size))
	if not is_2d:
		# Jolt rounds a box's edges by its margin.
		node.shape.margin = 0.001


## A box as a convex polygon in 2D, and as a closed triangle mesh in 3D.
func _create_mesh(size: Variant) -> Resource:
	if is_2d:
		var polygon := ConvexPolygonShape2D.new()
		var corner: Vector2 = size / 2.0
		polygon.set_point_cloud([corner, -corner, corner * Vector2(1, -1), corner * Vector2(-1, 1)])
		return polygon
	var mesh := BoxMesh.new()
	mesh.size = size
	return mesh.create_trimesh_shape()
