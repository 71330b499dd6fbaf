@tool
extends EditorPlugin
## Runs the GDScript that support/editor.py writes to a directory, and writes back its result.

# The trainer's own import of the project loads editor plugins too, without this argument.
var _directory := "".join(OS.get_cmdline_user_args())
var _is_running := false


func _process(_delta: float) -> void:
	var request_path := _directory.path_join("request.gd")
	if _is_running or _directory.is_empty() or not FileAccess.file_exists(request_path):
		return
	# A progress dialog processes frames in the middle of the editor's own work.
	var dialogs := get_tree().root.find_children("*", "ProgressDialog", true, false)
	var is_in_progress := dialogs.any(func(dialog: Node) -> bool: return dialog.visible)
	if is_in_progress or EditorInterface.get_resource_filesystem().is_scanning():
		return
	_is_running = true
	var script := GDScript.new()
	script.source_code = FileAccess.get_file_as_string(request_path)
	DirAccess.remove_absolute(request_path)
	var response := {"error": "The request does not compile."}
	if script.reload() == OK:
		var request: RefCounted = script.new()
		response = {"value": await request.run(get_tree())}
	var file := FileAccess.open(_directory.path_join("response.partial"), FileAccess.WRITE)
	file.store_string(JSON.stringify(response))
	file.close()
	DirAccess.rename_absolute(file.get_path(), _directory.path_join("response.json"))
	_is_running = false
