extends RefCounted
## Launches headless copies of the game, so that the trainer never executes a path from a socket.

const RENDERED_ARGUMENTS := ["--rendered=1", "--disable-vsync", "--audio-driver", "Dummy"]


## [param request] has the worker's port, seed, agent count and token.
static func launch_worker(request: Dictionary, scene: Node) -> void:
	var tick_rate: int = ProjectSettings.get_setting("physics/common/physics_ticks_per_second")
	var args := PackedStringArray(["--fixed-fps", str(tick_rate)])
	args.append_array(RENDERED_ARGUMENTS if request.get("rendered") else ["--headless"])
	if OS.has_feature("editor"):
		args.append_array(["--path", ProjectSettings.globalize_path("res://")])
		if scene:
			args.append(scene.scene_file_path)
	for argument in OS.get_cmdline_args():
		if argument.begins_with("--") and "=" in argument:
			args.append(argument)
	args.append("--")
	args.append_array(OS.get_cmdline_user_args())
	# If an option is repeated, the last value takes precedence.
	args.append_array(["--launched=1", "--speedup=1", "--port=%d" % request["port"]])
	args.append_array(["--env_seed=%d" % request["seed"], "--agents=%d" % request["agents"]])
	args.append("--trainer_token=" + request["token"].validate_filename())
	OS.create_process(OS.get_executable_path(), args)
