extends Node3D
## Renders the task from the controller's state.

const Controller := preload("controller.gd")

@onready var _controller: Controller = get_node("../Robot/Controller")


func _process(_delta: float) -> void:
	var layout := _controller.layout
	$Robot.position = Controller.to_world_position(_controller.point.position)
	$Robot.rotation.y = _controller.point.heading
	$Goal.position = Controller.to_world_position(layout.goal)
	$Vase.position = Controller.to_world_position(layout.vase)
	for index in layout.hazards.size():
		$Hazards.get_child(index).position = Controller.to_world_position(layout.hazards[index])
