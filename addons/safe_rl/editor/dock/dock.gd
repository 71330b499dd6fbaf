@tool
extends VBoxContainer
## Runs the trainer's commands on the open project, and shows their progress and results.

const SafeCommandProcess := preload("command_process.gd")
const SafeCostOverlay := preload("../viewport/cost_overlay.gd")
const SafeErrorLocation := preload("error_location.gd")
const SafeInterfaceCache := preload("../inspector/interface_cache.gd")
const SafePlot := preload("plot.gd")
const SafePythonSetup := preload("../../setup/python_setup.gd")
const SafeTrainerCommand := preload("../../setup/trainer_command.gd")
const SafeTrainingScene := preload("training_scene.gd")

const RUNS_DIRECTORY := "res://runs"
const INTRODUCTION := (
	"Check plays random actions, to find set-up mistakes. Train learns a policy within the "
	+ "SafeSync's budgets, then audits it on new episodes."
)

## The plugin sets it before the dock enters the tree.
var cost_overlay: SafeCostOverlay
## Whether a command or the Python set-up is in progress.
var is_busy := false

var _error_location: SafeErrorLocation
var _is_list_outdated := true
## The run and the policy that the summary shows, or nothing.
var _shown_selection := []


func _ready() -> void:
	if is_part_of_edited_scene():
		return
	var editor_scale := EditorInterface.get_editor_scale()
	custom_minimum_size.y *= editor_scale
	%Runs.custom_minimum_size.x *= editor_scale
	%Log.add_theme_font_override("font", get_theme_font("source", "EditorFonts"))
	%Check.pressed.connect(_check_game)
	%Train.pressed.connect(_train_policy)
	%Stop.pressed.connect(_stop_work)
	%SetUp.pressed.connect(_set_up_python)
	%SetUp.tooltip_text = SafePythonSetup.DOWNLOAD_NOTICE
	%OpenError.pressed.connect(func() -> void: _error_location.open_location())
	%Runs.item_selected.connect(_show_selected_run)
	%Command.event_received.connect(_on_event_received)
	%Command.line_logged.connect(_append_log_line)
	%PythonSetup.line_logged.connect(_append_log_line)
	%PythonSetup.progress_changed.connect(_show_progress)
	%PythonSetup.succeeded.connect(_on_setup_ended.bind("", "Python is set up."))
	%PythonSetup.cancelled.connect(_on_setup_ended.bind("", "Stopped."))
	%PythonSetup.failed.connect(_on_setup_ended.bind("The set-up failed."))
	visibility_changed.connect(_update_if_visible)
	theme_changed.connect(on_project_changed)
	ProjectSettings.settings_changed.connect(on_project_changed)
	_show_introduction()


func _notification(what: int) -> void:
	# Another program may have edited the game, or added a run.
	if what == NOTIFICATION_APPLICATION_FOCUS_IN and not is_part_of_edited_scene():
		on_project_changed()


func on_scene_changed() -> void:
	%ShowCosts.button_pressed = false
	_update_controls()


func on_project_changed() -> void:
	_is_list_outdated = true
	_update_if_visible.call_deferred()


## Saves the project, runs a command in the foreground, and shows its error if it fails. Afterwards
## it selects the run or policy in [param selected_path]. [param scene_path] is the scene it plays.
func run_command(
	description: String, arguments: Array, scene_path: String, selected_path := ""
) -> SafeCommandProcess.Outcome:
	_begin_work(description)
	SafeTrainingScene.save_project()
	var outcome: SafeCommandProcess.Outcome = await %Command.run_command(arguments)
	var listing: SafeCommandProcess.Outcome
	if selected_path and not outcome.is_setup_error:
		listing = await _list_runs("" if outcome.error else selected_path)
	_end_work("Failed." if outcome.error else "Stopped." if outcome.is_stopped else "Done.")
	if outcome.error:
		show_error("%s failed." % description, outcome, scene_path)
	elif listing and listing.error:
		show_error("The runs cannot be listed.", listing)
	return outcome


## Runs [code]train[/code] with [param arguments], and plots its progress.
func run_training(arguments: Array, scene_path: String, run_path: String) -> void:
	%Plots.clear_plots()
	var description := "Training " + scene_path.get_file()
	var options := ["--watch"] if %Watch.button_pressed else []
	_show_message(description, "The verdict appears here after the audit.")
	await run_command(description, ["train"] + arguments + options, scene_path, run_path)
	%Result.show()


func show_error(heading: String, outcome: SafeCommandProcess.Outcome, scene_path := "") -> void:
	if outcome.is_setup_error:
		heading = "Python is not set up correctly."
	_show_message(heading, outcome.error, "over")
	_error_location = SafeErrorLocation.new(outcome.error, scene_path)
	%OpenError.text = _error_location.get_action_text()
	%OpenError.visible = not %OpenError.text.is_empty()
	%SetUp.visible = outcome.is_setup_error


func show_state(text: String) -> void:
	%State.text = text
	%State.tooltip_text = text


func _check_game() -> void:
	var scene_path := _require_scene_path()
	if scene_path.is_empty():
		return
	var description := "Checking " + scene_path.get_file()
	_show_message(description)
	var scripts := SafeTrainingScene.find_controller_scripts(load(scene_path))
	var checks := {}
	# `check` plays the agents of one policy name.
	for policy_name: String in scripts.keys() if scripts.size() > 1 else [""]:
		var arguments := ["check", "--json"] + _get_game_arguments(scene_path)
		if policy_name:
			arguments.append("--policy-name=" + policy_name)
		var outcome := await run_command(description, arguments, scene_path)
		if outcome.is_stopped:
			_show_introduction()
		if not outcome.is_success():
			return
		checks[policy_name] = outcome.result
	for policy_name in scripts:
		var check: Dictionary = checks.get(policy_name, checks.values()[0])
		SafeInterfaceCache.store_interface(scripts[policy_name], check["interface"])
	_show_message("")
	%Summary.show_checks(checks)


func _train_policy() -> void:
	var scene_path := _require_scene_path()
	if scene_path.is_empty():
		return
	# If this reformats the scene, it must do so now, and not when the policy is assigned.
	SafeTrainingScene.save_edited_scene()
	# Godot must neither import nor export the runs.
	if DirAccess.make_dir_recursive_absolute(RUNS_DIRECTORY) == OK:
		FileAccess.open(RUNS_DIRECTORY.path_join(".gdignore"), FileAccess.WRITE)
	var timestamp := Time.get_datetime_string_from_system().remove_chars("-:").replace("T", "-")
	var run_path := ProjectSettings.globalize_path(RUNS_DIRECTORY.path_join(timestamp))
	var arguments := ["--out=" + run_path] + _get_game_arguments(scene_path)
	if %Steps.value > 0.0:
		arguments.append("--steps=%d" % roundi(%Steps.value * 1e6))
	await run_training(arguments, scene_path, run_path)


func _get_game_arguments(scene_path: String) -> Array:
	return [ProjectSettings.globalize_path(scene_path), SafeTrainingScene.get_engine_option()]


func _require_scene_path() -> String:
	var scene_path := SafeTrainingScene.find_scene_path()
	if scene_path.is_empty():
		_show_message("There is no scene to train.", "Open and save one with a SafeSync.", "over")
	return scene_path


func _set_up_python() -> void:
	_show_message("Setting up Python", SafePythonSetup.DOWNLOAD_NOTICE)
	_begin_work("Setting up Python")
	%PythonSetup.start_setup()


func _on_setup_ended(cause: String, state: String) -> void:
	_is_list_outdated = true
	_end_work(state)
	_show_introduction()
	if cause:
		_show_message("Python could not be set up.", cause, "over")
		%SetUp.show()


func _stop_work() -> void:
	show_state("Stopping…")
	%Stop.disabled = true
	%Command.request_stop()
	if %PythonSetup.is_running():
		%PythonSetup.cancel_setup()


func _begin_work(description: String) -> void:
	is_busy = true
	%Log.text = ""
	%Activity.text = description
	%Stop.disabled = false
	_show_progress("Running…")
	_update_controls()


func _end_work(state: String) -> void:
	is_busy = false
	_show_progress(state)
	_update_controls()
	_update_if_visible.call_deferred()


func _update_controls() -> void:
	%Stop.disabled = %Stop.disabled or not is_busy
	%Check.disabled = is_busy
	%Train.disabled = is_busy
	%SetUp.disabled = is_busy
	%Actions.update_buttons()
	if not is_busy:
		var scene_path := SafeTrainingScene.find_scene_path()
		%Activity.text = "Scene: " + (scene_path.get_file() if scene_path else "none")


# The trainer's own import of the project loads this dock too, and never shows it.
func _update_if_visible() -> void:
	if not is_visible_in_tree():
		return
	_update_controls()
	while _is_list_outdated and not is_busy and not %Listing.is_running():
		var listing := await _list_runs()
		if listing and listing.error and not is_busy and SafeTrainerCommand.find_command():
			show_error("The runs cannot be listed.", listing)


## Selects the row of [param selected_path], or with null keeps the selection.
func _list_runs(selected_path: Variant = null) -> SafeCommandProcess.Outcome:
	while %Listing.is_running():
		await %Listing.finished
	_is_list_outdated = false
	var directory := ProjectSettings.globalize_path(RUNS_DIRECTORY)
	var outcome := SafeCommandProcess.Outcome.new()
	if DirAccess.dir_exists_absolute(directory):
		outcome = await %Listing.run_command(["runs", directory, "--json"])
	if selected_path == null:
		selected_path = %Runs.get_selected_value(&"path", "")
	%Runs.show_runs(outcome.result["runs"] if outcome.result else [], selected_path)
	if selected_path and not %Runs.get_selected():
		_show_introduction()
	return outcome


func _show_introduction() -> void:
	if SafeTrainerCommand.find_command():
		_show_message("Press Check, then Train.", INTRODUCTION)
	else:
		_show_message("Training needs Python.", SafePythonSetup.DOWNLOAD_NOTICE)
		%SetUp.show()


func _show_message(heading: String, body := "", style := "") -> void:
	%Runs.deselect_all()
	_shown_selection = []
	%Summary.show_message(heading, body, style)
	%Result.show()
	_reset_result_controls()


func _show_selected_run() -> void:
	var selection := [%Runs.get_selected_value(&"run"), %Runs.get_selected_value(&"policy")]
	# A listing that changes nothing must keep the scroll position and the cost overlay.
	if selection != _shown_selection:
		_shown_selection = selection
		%Summary.show_policy(selection[0], selection[1])
		_reset_result_controls()


func _reset_result_controls() -> void:
	%OpenError.hide()
	%SetUp.hide()
	%ShowCosts.button_pressed = false
	%Actions.update_buttons()


## A negative [param fraction] means that the remaining work is unknown.
func _show_progress(text: String, fraction := -1.0) -> void:
	show_state(text)
	%Progress.visible = fraction >= 0.0
	%Progress.value = fraction


func _on_event_received(event: Dictionary) -> void:
	match event["type"]:
		"status":
			_show_progress(event["text"])
		"audit":
			var count: int = event["episodes"]
			_show_progress(
				"Auditing: %d episodes played" % count if count else "Preparing the audit"
			)
		"progress":
			if %Plots.get_child_count() == 0:
				%Training.show()
			%Plots.add_progress(event)
			if event["steps"] < event["total"]:
				var text := "%s, %s" % [SafePlot.format_steps(event["steps"]), event["phase"]]
				_show_progress(text, event["steps"] / event["total"])
			else:
				_show_progress("Selecting the best policy")


func _append_log_line(line: String) -> void:
	var last_line: int = %Log.get_line_count() - 1
	%Log.insert_text(line + "\n", last_line, 0)
	%Log.scroll_vertical = last_line
