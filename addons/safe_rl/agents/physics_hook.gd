extends Node
## Emits a signal at its parent's position in the order of [code]_physics_process[/code] calls,
## also while the tree is paused.

signal reached


func _init() -> void:
	process_mode = PROCESS_MODE_ALWAYS


func _ready() -> void:
	process_physics_priority = get_parent().process_physics_priority


func _physics_process(_delta: float) -> void:
	reached.emit()
