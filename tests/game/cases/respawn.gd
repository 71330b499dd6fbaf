extends "mover.gd"
## The first agent terminates inside a plain Area, whose delayed overlaps charge a cost. Each reset
## moves the wall that a ray cast measures. The other agents never terminate.

var _area: Node
var _wall: Node
var _ray: Node
var _wall_x := 10.0


func _ready() -> void:
	super()
	_area = add_node("Area", self, 1.55)
	add_box(_area, 1.0)
	_wall = add_node("AnimatableBody", self, _wall_x)
	_wall.sync_to_physics = false
	add_box(_wall, 1.0)
	_ray = add_node("RayCast", body, 0.0)
	_ray.target_position = to_x_vector(100.0)


func _physics_process(delta: float) -> void:
	if _area.overlaps_body(body):
		controller.add_cost("lava", 1.0)
	super(delta)
	controller.done = get_meta("index") == 0 and to_units(body.position.x) > 1.55


func get_observation() -> Array:
	var measured_wall_x := to_units(_ray.get_collision_point().x) + 0.5
	return super() + [measured_wall_x - _wall_x, float(_area.overlaps_body(body))]


func reset_world() -> void:
	super()
	_wall_x += 1.0
	_wall.position = to_lane_position(_wall_x)
