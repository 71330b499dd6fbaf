extends Logger
## Records the first error, so that no step is sent to the trainer after it.
##
## On a script error Godot aborts the function and continues, which would appear as a cost of 0.
## The engine errors in fatal_errors.json have the same effect.

const FATAL_ERRORS := preload("fatal_errors.json")

static var _first_error := ""
static var _was_disabled := false
static var _mutex := Mutex.new()

var _advice_by_pattern: Dictionary[RegEx, String] = {}


# Runs when the script loads, so that the trainer also sees the errors of the scene's constructors.
static func _static_init() -> void:
	if "--launched=1" in OS.get_cmdline_args():
		_enable_errors()


func _init() -> void:
	for entry: Dictionary in FATAL_ERRORS.data:
		_advice_by_pattern[RegEx.create_from_string(entry["pattern"])] = entry["advice"]


## Keeps [member Engine.print_error_messages] on, because Godot calls no logger while it is off.
static func keep_errors_enabled(tree: SceneTree) -> void:
	_enable_errors()
	if tree.node_added.is_connected(_enable_errors_after_ready):
		return
	tree.physics_frame.connect(_validate_errors_enabled)
	tree.node_added.connect(_enable_errors_after_ready)
	for node in tree.root.get_children():
		_enable_errors_after_ready(node)


# A game that turns the messages off repeatedly would hide errors on every such tick.
static func _validate_errors_enabled() -> void:
	if Engine.print_error_messages:
		return
	_enable_errors()
	if _was_disabled:
		report_error(
			(
				"The game repeatedly sets Engine.print_error_messages to false, which hides "
				+ "script errors. Set it once, in _ready()."
			)
		)
	_was_disabled = true


static func _enable_errors() -> void:
	Engine.print_error_messages = true


static func _enable_errors_after_ready(node: Node) -> void:
	_enable_errors()
	if node.get_script() and not node.ready.is_connected(_enable_errors):
		node.ready.connect(_enable_errors, CONNECT_ONE_SHOT)


## Records incorrect use of the addon. Only the first error is printed.
static func report_error(message: String) -> void:
	if _record_error(message):
		push_error(message)


static func get_first_error() -> String:
	_mutex.lock()
	var message := _first_error
	_mutex.unlock()
	return message


static func _record_error(message: String) -> bool:
	_mutex.lock()
	var is_first := _first_error.is_empty()
	if is_first:
		_first_error = message
	_mutex.unlock()
	return is_first


func _log_error(
	function: String,
	file: String,
	line: int,
	code: String,
	rationale: String,
	_editor_notify: bool,
	error_type: int,
	_script_backtraces: Array[ScriptBacktrace]
) -> void:
	var cause := code if rationale.is_empty() else rationale
	if error_type == ERROR_TYPE_SCRIPT:
		_record_error("Script error at %s:%d, in %s(): %s" % [file, line, function, cause])
	for pattern in _advice_by_pattern:
		if pattern.search(cause):
			_record_error("Engine error: %s\n%s" % [cause, _advice_by_pattern[pattern]])
