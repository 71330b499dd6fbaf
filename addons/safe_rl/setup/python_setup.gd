@tool
extends Node
## Installs Python, PyTorch and this addon's version of the trainer in a private environment.
##
## Each [method start_setup] ends with one of [signal succeeded], [signal cancelled] and
## [signal failed]. Removing the node from the tree cancels the set-up.

## [param fraction] is of the whole set-up, and never decreases.
signal progress_changed(description: String, fraction: float)
signal line_logged(line: String)
signal succeeded
signal cancelled
signal failed(cause: String)

const SafeLocations := preload("locations.gd")
const SafeSetupTasks := preload("setup_tasks.gd")
const SafeUvRelease := preload("uv_release.gd")

const DOWNLOAD_NOTICE := (
	"Downloads uv, Python and PyTorch, once for all projects. "
	+ "They take about 1.5 GB of disk, outside this project."
)
const PYTHON_VERSION := "3.11"
const TORCH_REQUIREMENT := "torch==2.13.0"
const STEP_DESCRIPTIONS: PackedStringArray = [
	"Getting uv", "Getting Python", "Installing PyTorch and the trainer", "Testing the trainer"
]
## The fraction at which each step starts, and then 1.
const STEP_FRACTIONS: PackedFloat64Array = [0.0, 0.1, 0.25, 0.85, 1.0]

var uv_source := SafeUvRelease.new()

var _tasks := SafeSetupTasks.new()
var _is_running := false
var _step_index := 0
var _fraction := 0.0
var _uv_path := ""


func _init() -> void:
	add_child(_tasks)
	_tasks.line_logged.connect(line_logged.emit)
	_tasks.progress_changed.connect(_report_progress)


func is_running() -> bool:
	return _is_running


func start_setup() -> void:
	if _is_running:
		return
	_is_running = true
	_fraction = 0.0
	_tasks.is_cancelled = false
	await _tasks.polled
	var error := await _run_steps()
	_is_running = false
	if _tasks.is_cancelled:
		cancelled.emit()
	elif error:
		failed.emit(error)
	else:
		succeeded.emit()


func cancel_setup() -> void:
	_tasks.cancel_task()


# This and each step return the cause of a failure, or an empty string.
func _run_steps() -> String:
	if not uv_source.is_supported():
		return (
			"PyTorch has no build for %s. The trainer runs on: %s."
			% [uv_source.system, ", ".join(SafeUvRelease.ARCHIVE_NAMES.keys())]
		)
	if not FileAccess.file_exists(SafeLocations.get_wheel_path()):
		return (
			"%s is missing. Install the addon from its release zip, which has that file."
			% SafeLocations.get_wheel_path()
		)
	var steps: Array[Callable] = [_install_uv, _create_environment, _install_trainer, _test_trainer]
	for index in steps.size():
		_step_index = index
		_report_progress(0.0)
		var error: String = await steps[index].call()
		if error:
			return "%s failed. %s" % [STEP_DESCRIPTIONS[index], error]
	_report_progress(1.0)
	return ""


func _install_uv() -> String:
	_uv_path = SafeUvRelease.find_executable()
	if _uv_path:
		return ""
	_uv_path = SafeUvRelease.get_private_path()
	var directory := _uv_path.get_base_dir()
	if DirAccess.make_dir_recursive_absolute(directory) != OK:
		return "Cannot create %s." % directory
	var archive_path := directory.path_join("archive-%d" % OS.get_process_id())
	var error := await _tasks.download_file(uv_source.url, uv_source.sha256, archive_path)
	if not error:
		error = await _tasks.run_command(SafeUvRelease.get_unpack_command(archive_path))
	DirAccess.remove_absolute(archive_path)
	return error


func _create_environment() -> String:
	DirAccess.remove_absolute(SafeLocations.get_completion_marker_path())
	var directory := SafeLocations.get_environment_directory()
	return await _run_uv(["venv", "--clear", "--no-project", "--python", PYTHON_VERSION, directory])


func _install_trainer() -> String:
	# uv parses the wheel's argument as a requirement, in which a path cannot contain " #".
	var wheel := SafeLocations.get_wheel_path()
	var arguments := PackedStringArray(["pip", "install", TORCH_REQUIREMENT, wheel.get_file()])
	arguments.append("--directory=" + wheel.get_base_dir())
	arguments.append("--python=" + SafeLocations.get_python_path())
	# On Linux, the default build of PyTorch has several GB of CUDA libraries.
	if not OS.has_environment("UV_TORCH_BACKEND"):
		arguments.append("--torch-backend=cpu")
	return await _run_uv(arguments)


func _test_trainer() -> String:
	var error := await _tasks.run_command(
		[SafeLocations.get_python_path(), "-I", "-c", "from godot_safe_rl import LagrangianTD3"]
	)
	if error:
		return error
	var marker_path := SafeLocations.get_completion_marker_path()
	var marker := FileAccess.open(marker_path, FileAccess.WRITE)
	if marker == null:
		return "Cannot write %s." % marker_path
	# The editor writes a temporary file, and gives it its name only when it is closed.
	marker.close()
	return ""


func _run_uv(arguments: PackedStringArray) -> String:
	return await _tasks.run_command(PackedStringArray([_uv_path, "--color=never"]) + arguments)


func _report_progress(step_fraction: float) -> void:
	var fraction := lerpf(
		STEP_FRACTIONS[_step_index], STEP_FRACTIONS[_step_index + 1], step_fraction
	)
	_fraction = maxf(_fraction, fraction)
	var position := "Step %d of %d" % [_step_index + 1, STEP_DESCRIPTIONS.size()]
	progress_changed.emit("%s: %s" % [position, STEP_DESCRIPTIONS[_step_index]], _fraction)
