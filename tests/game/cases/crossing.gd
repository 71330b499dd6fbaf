extends "mover.gd"
## Crosses a hazard zone, made of two shapes, that spans x = 1.05 to 2.05.


func _ready() -> void:
	super()
	var zone: Node = SafeHazardZone2D.new() if is_2d else SafeHazardZone3D.new()
	zone.position = to_lane_position(1.55)
	zone.collision_layer = 0
	add_box(zone, 1.0)
	add_box(zone, 0.5)
	add_child(zone)
