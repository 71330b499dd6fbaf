extends "mover.gd"
## A stationary body with a 4-bin lidar. A hazard's centre is 2 m along x, and its face 1.5 m. The
## goal is 3 m along y, or along z. Each reset replaces the hazard with a new node.

var _lidar: Node
var _zone: Node


func _ready() -> void:
	super()
	set_physics_process(false)
	var goal := add_node("Marker", self, 0.0)
	goal.position += Vector2(0.0, 300.0) if is_2d else Vector3(0.0, 0.0, 3.0)
	goal.add_to_group("goals")
	_lidar = SafeLidar2D.new() if is_2d else SafeLidar3D.new()
	_lidar.bins = 4
	_lidar.reach = to_x_vector(8.0).x
	_lidar.groups.append(&"goals")
	_lidar.facing_group = SafeArgs.text("facing")
	# The ray mask includes its own body, which the lidar must exclude, and no other agent's.
	body.collision_layer = 1 << get_meta("index")
	_lidar.ray_mask = 1 << 31 | body.collision_layer
	body.add_child(_lidar)
	reset_world()


func get_observation() -> Array:
	var readings := Array(_lidar.sense())
	var round_trip: Vector2 = _lidar.from_world(_lidar.to_world(Vector2(0.6, 0.8)))
	var forward_x: float = _lidar.to_world(Vector2.RIGHT).x
	return readings + [to_units(_lidar.facing_distance), round_trip.y, forward_x]


func reset_world() -> void:
	if _zone:
		_zone.free()
	_zone = SafeHazardZone2D.new() if is_2d else SafeHazardZone3D.new()
	_zone.position = to_lane_position(2.0)
	add_box(_zone, 1.0)
	add_child(_zone)
