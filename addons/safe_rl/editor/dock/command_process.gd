@tool
extends Node
## Runs one [code]godot-safe-rl --piped[/code] command at a time. The command writes JSON events to
## stdout and text to stderr, and stops when its stdin closes, as happens when the editor exits.

signal event_received(event: Dictionary)
signal line_logged(line: String)
signal finished(outcome: Outcome)

const SafeTrainerCommand := preload("../../setup/trainer_command.gd")

const NEWLINE := 10
const READ_BYTES := 1 << 16
const LOG_TAIL_LINES := 12
const INTERRUPTED_STATUS := 130
const IMPORT_ERROR_PATTERN := r"ModuleNotFoundError|No module named|cannot import a dependency"

var _child := {}
var _partial_lines: Dictionary[String, PackedByteArray] = {}
var _log_tail := PackedStringArray()
var _exit_event := {}
var _result: Variant


## How a command ended. It holds no verdict: those are read from the run's stored audits.
class Outcome:
	## The value of the command's "result" event, or null.
	var result: Variant
	## Empty unless the command failed.
	var error := ""
	var is_stopped := false
	## Whether the error is in the Python environment, and not in the game.
	var is_setup_error := false

	func is_success() -> bool:
		return error.is_empty() and not is_stopped


func _process(_delta: float) -> void:
	if not is_running():
		return
	var is_alive := OS.is_process_running(_child["pid"])
	for line in _read_lines("stderr"):
		if line.strip_edges():
			_log_tail.append(line.strip_edges(false))
			line_logged.emit(_log_tail[-1])
	_log_tail = _log_tail.slice(-LOG_TAIL_LINES)
	for line in _read_lines("stdio"):
		_handle_event(line)
	if not is_alive:
		var exit_status := OS.get_process_exit_code(_child["pid"])
		_child = {}
		finished.emit(_create_outcome(exit_status))


func _exit_tree() -> void:
	request_stop()


func is_running() -> bool:
	return not _child.is_empty()


## Starts the command, and returns when it has exited.
func run_command(arguments: PackedStringArray) -> Outcome:
	var command := SafeTrainerCommand.find_command()
	if command:
		var prefix := command.slice(1) + PackedStringArray(["--piped"])
		_child = OS.execute_with_pipe(command[0], prefix + arguments, false)
	if not is_running():
		var outcome := Outcome.new()
		outcome.error = "The trainer, which is a Python program, was not found or cannot start."
		outcome.is_setup_error = true
		return outcome
	_partial_lines = {"stdio": PackedByteArray(), "stderr": PackedByteArray()}
	_log_tail.clear()
	_exit_event = {}
	_result = null
	return await finished


func request_stop() -> void:
	if is_running():
		_child["stdio"].store_line("stop")


func _handle_event(line: String) -> void:
	var json := JSON.new()
	if json.parse(line) != OK or json.data is not Dictionary:
		line_logged.emit(line)
		return
	match json.data.get("type"):
		"exit":
			_exit_event = json.data
		"result":
			_result = json.data["value"]
	event_received.emit(json.data)


func _create_outcome(exit_status: int) -> Outcome:
	var outcome := Outcome.new()
	var log_text := "\n".join(_log_tail)
	outcome.result = _result
	if _exit_event.is_empty():
		outcome.error = (
			"The trainer ended unexpectedly, with status %d.\n%s" % [exit_status, log_text]
		)
	elif _exit_event["error"] != null:
		outcome.error = _exit_event["error"]
	elif _exit_event["status"] == INTERRUPTED_STATUS:
		outcome.is_stopped = true
	# Status 1 is a completed audit that is not `within`.
	elif _exit_event["status"] > 1 and _result == null:
		outcome.error = "The trainer exited with status %d.\n%s" % [_exit_event["status"], log_text]
	var import_error := RegEx.create_from_string(IMPORT_ERROR_PATTERN)
	outcome.is_setup_error = import_error.search(outcome.error) != null
	return outcome


## Returns the lines that have been completed on [param pipe] since the last call.
func _read_lines(pipe: String) -> PackedStringArray:
	var bytes := _partial_lines[pipe]
	var chunk: PackedByteArray = _child[pipe].get_buffer(READ_BYTES)
	while chunk:
		bytes.append_array(chunk)
		chunk = _child[pipe].get_buffer(READ_BYTES)
	var end := bytes.rfind(NEWLINE) + 1
	_partial_lines[pipe] = bytes.slice(end)
	return bytes.slice(0, end).get_string_from_utf8().split("\n", false)
