@tool
extends Node
## Runs a download or a command without blocking the editor.
##
## Each coroutine returns the cause of its failure, or an empty string.

## Emitted on each frame. Unlike the tree's signal, it cannot resume a coroutine of a removed node.
signal polled
signal progress_changed(fraction: float)
signal line_logged(line: String)

const CANCELLED := "It was cancelled."
const MAX_ERROR_LINES := 12
const NEWLINE := 10
const REQUEST_ERRORS: Dictionary[int, String] = {
	HTTPRequest.RESULT_CANT_CONNECT: "the server cannot be reached",
	HTTPRequest.RESULT_CANT_RESOLVE: "the server's name cannot be resolved",
	HTTPRequest.RESULT_TLS_HANDSHAKE_ERROR: "the TLS handshake failed",
	HTTPRequest.RESULT_DOWNLOAD_FILE_CANT_OPEN: "the file cannot be created",
	HTTPRequest.RESULT_DOWNLOAD_FILE_WRITE_ERROR: "the file cannot be written",
	HTTPRequest.RESULT_TIMEOUT: "the request timed out",
}
const REQUEST_TIMEOUT_SECONDS := 600.0

var is_cancelled := false

var _process_id := 0


func _process(_delta: float) -> void:
	polled.emit()


func _exit_tree() -> void:
	cancel_task()


func cancel_task() -> void:
	is_cancelled = true
	if _process_id:
		OS.kill(_process_id)
		_process_id = 0


## Downloads [param url] to [param path], and verifies that its SHA-256 is [param sha256].
func download_file(url: String, sha256: String, path: String) -> String:
	var request := HTTPRequest.new()
	request.download_file = path
	request.timeout = REQUEST_TIMEOUT_SECONDS
	# Otherwise it reads one chunk per frame, and an unfocused editor has 10 frames per second.
	request.download_chunk_size = 1 << 24
	add_child(request)
	var response: Array[int] = []
	request.request_completed.connect(
		func(result: int, status: int, _headers: PackedStringArray, _body: PackedByteArray) -> void:
			response.assign([result, status])
	)
	if request.request(url) != OK:
		response.assign([HTTPRequest.RESULT_CANT_CONNECT, 0])
	while response.is_empty() and not is_cancelled:
		if request.get_body_size() > 0:
			progress_changed.emit(float(request.get_downloaded_bytes()) / request.get_body_size())
		await polled
	request.free()
	if is_cancelled:
		return CANCELLED
	if response[0] != HTTPRequest.RESULT_SUCCESS:
		var cause: String = REQUEST_ERRORS.get(response[0], "the connection was interrupted")
		return "Cannot download %s: %s. Check the network, or install uv yourself." % [url, cause]
	if response[1] != HTTPClient.RESPONSE_OK:
		return "Cannot download %s: the HTTP status is %d." % [url, response[1]]
	var actual := FileAccess.get_sha256(path)
	return (
		"" if actual == sha256 else "The SHA-256 of %s is %s, and not %s." % [url, actual, sha256]
	)


## Runs [param command], a program and its arguments, and emits each line of its output.
func run_command(command: PackedStringArray) -> String:
	if is_cancelled:
		return CANCELLED
	var process := OS.execute_with_pipe(command[0], command.slice(1), false)
	if process.is_empty():
		return "Cannot start %s." % command[0]
	_process_id = process["pid"]
	var lines := PackedStringArray()
	var partial_line := PackedByteArray()
	var is_running := true
	while is_running:
		await polled
		if is_cancelled:
			return CANCELLED
		is_running = OS.is_process_running(process["pid"])
		for pipe: String in ["stdio", "stderr"]:
			partial_line += process[pipe].get_buffer(1 << 16)
		var end := partial_line.rfind(NEWLINE) + 1 if is_running else partial_line.size()
		for line in partial_line.slice(0, end).get_string_from_utf8().split("\n", false):
			lines.append(line.strip_edges(false))
			line_logged.emit(lines[-1])
		partial_line = partial_line.slice(end)
	_process_id = 0
	var status := OS.get_process_exit_code(process["pid"])
	if status == 0:
		return ""
	var tail := "\n".join(lines.slice(maxi(0, lines.size() - MAX_ERROR_LINES)))
	return "%s exited with status %d:\n%s" % [command[0].get_file(), status, tail]
