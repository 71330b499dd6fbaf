extends "flash.gd"
## Shows the speed limit's radius, and flashes while the agent exceeds the limit.


func _ready() -> void:
	var limit: SafeSpeedLimit3D = get_node("../SpeedLimit")
	limit.charged.connect(start_flash.unbind(1))
	for marker: Node3D in [$Disc, $Ring]:
		marker.scale = Vector3(limit.radius, 1.0, limit.radius)
