extends SceneTree
## Runs the Python set-up with the options in the first user argument, and prints a JSON result.

const PythonSetup := preload("res://addons/safe_rl/setup/python_setup.gd")
const TrainerCommand := preload("res://addons/safe_rl/setup/trainer_command.gd")

var _result := {"fractions": [], "lines": []}


func _initialize() -> void:
	Engine.max_fps = 50
	var options: Dictionary = JSON.parse_string(OS.get_cmdline_user_args()[0].uri_decode())
	var setup := PythonSetup.new()
	root.add_child(setup)
	for property: String in ["system", "url", "sha256"]:
		setup.uv_source.set(property, options.get(property, setup.uv_source.get(property)))
	setup.progress_changed.connect(
		func(_description: String, fraction: float) -> void:
			_result["fractions"].append(fraction)
			if fraction > options.get("cancel_above", INF):
				setup.cancel_setup()
	)
	setup.line_logged.connect(
		func(line: String) -> void:
			_result["lines"].append(line)
			if line == options.get("cancel_at_line"):
				setup.cancel_setup()
	)
	setup.succeeded.connect(_finish.bind("succeeded"))
	setup.cancelled.connect(_finish.bind("cancelled"))
	setup.failed.connect(_finish)
	setup.start_setup()


func _finish(outcome: String) -> void:
	_result.merge({"outcome": outcome, "command": TrainerCommand.find_command()})
	print(JSON.stringify(_result))
	quit()
