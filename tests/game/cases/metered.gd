extends "mover.gd"
## Passes a marker at x = 1.55, and with --wall hits a wall whose face is at x = 1.17.
##
## --node names the cost node, --on_post parents it to the marker, and --set gives its properties as
## JSON, with lengths in metres.

const LENGTH_PROPERTIES: Array[String] = ["limit", "radius", "distance", "free_impact"]


func _ready() -> void:
	super()
	var marker := add_node("Marker", self, 1.55)
	marker.add_to_group("posts")
	body.add_to_group("posts")
	if SafeArgs.has("wall"):
		var wall := add_node("StaticBody", self, 1.67)
		wall.collision_layer = 3
		add_box(wall, 1.0)
	if SafeArgs.has("rigid"):
		body.mass = 2.0
		body.physics_material_override = PhysicsMaterial.new()
		body.physics_material_override.bounce = SafeArgs.number("bounce", 0.0)
	var path := "res://addons/safe_rl/%s_%s.gd" % [SafeArgs.text("node"), "2d" if is_2d else "3d"]
	var node: Node = load(path).new()
	var settings: Dictionary = JSON.parse_string(SafeArgs.text("set"))
	for key: String in settings:
		node.set(key, to_x_vector(settings[key]).x if key in LENGTH_PROPERTIES else settings[key])
	(marker if SafeArgs.has("on_post") else body).add_child(node)
