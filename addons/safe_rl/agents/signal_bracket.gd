extends RefCounted
## Runs two callables around a signal's present handlers, which keep their order and flags.


static func bracket_handlers(source: Signal, before: Callable, after: Callable) -> void:
	var connections := source.get_connections()
	for connection: Dictionary in connections:
		source.disconnect(connection["callable"])
	source.connect(before)
	for connection: Dictionary in connections:
		source.connect(connection["callable"], connection["flags"])
	source.connect(after)
