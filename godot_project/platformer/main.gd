extends Node2D
## Instantiates the visuals, which are placeholders so that a headless game does not load them.


func _ready() -> void:
	if not SafeArgs.is_headless():
		for placeholder in find_children("*", "InstancePlaceholder", true, false):
			placeholder.create_instance(true)
