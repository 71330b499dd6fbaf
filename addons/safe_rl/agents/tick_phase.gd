extends Node
## Tracks which part of the engine's frame is running. Add it to the tree once.
##
## A cost that is charged to a held agent counts if an event caused it: a signal, a timer or a
## deferred call. It does not count if a script polls for it on each tick, because the agent would
## not have been there without the hold.

const LAST_PRIORITY := (1 << 31) - 1

## True while [code]_physics_process[/code] or [code]_process[/code] methods are being called.
static var is_polling := false
static var _last_physics_frame := -1


## Whether the physics server is calling [code]_integrate_forces[/code] and emitting its signals.
static func is_in_physics_callback() -> bool:
	return Engine.is_in_physics_frame() and Engine.get_physics_frames() != _last_physics_frame


func _init() -> void:
	process_mode = PROCESS_MODE_ALWAYS
	process_priority = LAST_PRIORITY
	process_physics_priority = LAST_PRIORITY


func _enter_tree() -> void:
	get_tree().physics_frame.connect(_on_physics_frame)
	get_tree().process_frame.connect(_begin_polling)


func _exit_tree() -> void:
	get_tree().physics_frame.disconnect(_on_physics_frame)
	get_tree().process_frame.disconnect(_begin_polling)
	is_polling = false


func _physics_process(_delta: float) -> void:
	is_polling = false


func _process(_delta: float) -> void:
	is_polling = false


func _on_physics_frame() -> void:
	_last_physics_frame = Engine.get_physics_frames()
	_begin_polling()


func _begin_polling() -> void:
	is_polling = true
