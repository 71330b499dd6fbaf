@tool
extends HFlowContainer
## The buttons that act on the selected run or policy.

const SafeCommandProcess := preload("command_process.gd")
const SafePolicyAssignment := preload("policy_assignment.gd")
const SafeTrainingScene := preload("training_scene.gd")

## Opens a URL. A test replaces it, so that no browser starts.
var open_url: Callable = OS.shell_open

var _tensorboard_url := ""
var _run: Dictionary:
	get:
		return %Runs.get_selected_value(&"run")
var _policy: Dictionary:
	get:
		return %Runs.get_selected_value(&"policy")


func _ready() -> void:
	if is_part_of_edited_scene():
		return
	%Use.pressed.connect(_on_use_pressed)
	%ConfirmUse.confirmed.connect(_use_policy.bind(["--force"]))
	%Audit.pressed.connect(_run_on_policy.bind("Auditing", "evaluate"))
	%Resume.pressed.connect(_resume_training)
	%Replay.about_to_popup.connect(_fill_replay_menu)
	%Replay.get_popup().index_pressed.connect(_replay_episode)
	%ShowCosts.toggled.connect(_on_show_costs_toggled)
	%Report.pressed.connect(_open_report)
	%TensorBoard.pressed.connect(_open_tensorboard)
	%TensorBoardServer.event_received.connect(_on_tensorboard_event)


func update_buttons() -> void:
	visible = not _policy.is_empty()
	if not visible:
		return
	var is_busy: bool = owner.is_busy
	var has_audit: bool = _policy["evaluation"] != null
	%Use.disabled = is_busy
	%Audit.disabled = is_busy
	%Resume.disabled = is_busy or (_run["is_finished"] and _run["steps"] == 0)
	%Resume.text = "Train longer" if _run["is_finished"] else "Resume"
	%Replay.disabled = is_busy
	%ShowCosts.disabled = _policy["locations"].is_empty()
	%Report.disabled = is_busy or not has_audit


func _on_use_pressed() -> void:
	# `export` audits a stale policy again, and refuses it unless that audit is `within`.
	if _run["verdict"] == "within" or _run["is_stale"]:
		_use_policy([])
	else:
		%ConfirmUse.popup_centered()


func _use_policy(options: Array) -> void:
	var run := _run
	var policy_path := SafePolicyAssignment.create_policy_path(run["path"].get_file())
	var arguments := ["export", run["path"], "--out=" + ProjectSettings.globalize_path(policy_path)]
	if (await _run_command("Exporting", arguments + options + _get_game_options())).is_success():
		var scene_path := SafeTrainingScene.get_run_scene_path(run)
		owner.show_state(await SafePolicyAssignment.assign_policy(policy_path, scene_path))


func _resume_training() -> void:
	var arguments := ["--resume=" + _run["path"]] + _get_game_options()
	if _run["is_finished"]:
		arguments.append("--steps=%d" % (2 * _run["steps"]))
	var run_path: String = _run["path"].simplify_path()
	owner.run_training(arguments, SafeTrainingScene.get_run_scene_path(_run), run_path)


func _fill_replay_menu() -> void:
	var menu: PopupMenu = %Replay.get_popup()
	menu.clear()
	menu.add_item("New episodes")
	menu.set_item_metadata(-1, [])
	for cost_name: String in _policy["evaluation"]["costs"] if _policy["evaluation"] else {}:
		menu.add_item("The audit's worst episode for " + cost_name)
		menu.set_item_metadata(-1, ["--worst", "--cost=" + cost_name])
		menu.set_item_disabled(-1, _policy["is_stale"])


func _replay_episode(index: int) -> void:
	_run_on_policy("Playing", "watch", %Replay.get_popup().get_item_metadata(index))


func _on_show_costs_toggled(is_shown: bool) -> void:
	owner.cost_overlay.hide()
	if not is_shown:
		return
	var locations: Dictionary = _policy["locations"]
	var scene := await SafeTrainingScene.open_scene(SafeTrainingScene.get_run_scene_path(_run))
	# A change of scene releases the button.
	%ShowCosts.set_pressed_no_signal(scene != null)
	if scene:
		owner.cost_overlay.show_locations(locations, scene)
		EditorInterface.set_main_screen_editor("2D" if owner.cost_overlay.points_2d else "3D")
	else:
		owner.show_state("The scene of this run is not in this project.")


func _open_report() -> void:
	# A run directory accepts no other files, and Godot neither imports nor exports .godot/.
	var file_name: String = "res://.godot/safe_rl_reports/%s.html" % _run["path"].get_file()
	var report_path := ProjectSettings.globalize_path(file_name)
	var arguments := ["report", _run["path"], "--out=" + report_path]
	if (await _run_command("Writing the report of", arguments)).is_success():
		open_url.call(report_path)


func _open_tensorboard() -> void:
	if %TensorBoardServer.is_running():
		if _tensorboard_url:
			open_url.call(_tensorboard_url)
		return
	_tensorboard_url = ""
	owner.show_state("Starting TensorBoard…")
	var arguments := ["tensorboard", _run["path"].get_base_dir()]
	var outcome: SafeCommandProcess.Outcome = await %TensorBoardServer.run_command(arguments)
	if outcome.error:
		owner.show_error("TensorBoard failed.", outcome)


func _on_tensorboard_event(event: Dictionary) -> void:
	if event["type"] == "result":
		_tensorboard_url = event["value"]["url"]
		owner.show_state("TensorBoard is at " + _tensorboard_url)
		open_url.call(_tensorboard_url)


func _run_on_policy(verb: String, command: String, options := []) -> void:
	await _run_command(verb, [command, _policy["path"]] + options + _get_game_options())


func _get_game_options() -> Array:
	var options := [SafeTrainingScene.get_engine_option()]
	# The trainer starts only games that this user has trained, unless --game names one. A run from
	# another computer may play the open project's scenes, and nothing else.
	if SafeTrainingScene.get_run_scene_path(_run):
		options.append("--game=" + _run["game"])
	return options


func _run_command(verb: String, arguments: Array) -> SafeCommandProcess.Outcome:
	var description := "%s %s" % [verb, _run["path"].get_file()]
	var scene_path := SafeTrainingScene.get_run_scene_path(_run)
	var selected_path: String = %Runs.get_selected_value(&"path")
	return await owner.run_command(description, arguments, scene_path, selected_path)
