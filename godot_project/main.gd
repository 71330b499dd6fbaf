extends Node3D
## Loads what is only for show. It is all placeholders, which a headless game leaves alone.


func _ready() -> void:
	if not SafeArgs.is_headless():
		for placeholder in find_children("*", "InstancePlaceholder", true, false):
			placeholder.create_instance(true)
