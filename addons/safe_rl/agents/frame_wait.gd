extends RefCounted
## Stands between the tree's [code]physics_frame[/code] or [code]process_frame[/code] signal and a
## function that awaits it, so that the function can be held like a timer.

## Its handler must call [param continuation].
signal resumed(continuation: Callable)

var is_held := false
var is_finished := false

var _source: Signal
var _continuation: Callable


static func is_frame_signal(source: Signal) -> bool:
	var has_frame_name := source.get_name() in [&"physics_frame", &"process_frame"]
	return has_frame_name and source.get_object() is SceneTree


func _init(source: Signal, continuation: Callable) -> void:
	_source = source
	_continuation = continuation
	source.disconnect(continuation)
	# The bound reference keeps this object alive until it disconnects.
	source.connect(_on_frame.bind(self))


func _on_frame(_reference: RefCounted) -> void:
	if is_held:
		return
	is_finished = true
	_source.disconnect(_on_frame)
	# The function's node may have been freed.
	if _continuation.get_object().is_valid(true):
		resumed.emit(_continuation)
