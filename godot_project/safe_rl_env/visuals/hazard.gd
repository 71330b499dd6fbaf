extends "flash.gd"
## Flashes while the agent touches the hazard.


func _ready() -> void:
	get_parent().charged.connect(start_flash.unbind(1))
