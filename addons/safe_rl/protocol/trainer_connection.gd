extends RefCounted
## Connects to a trainer, and runs its commands between two steps. It outlives a scene reload.

## Emitted when a trainer connects or disconnects.
signal trainer_changed

const SafeCameraRenderer := preload("../sensors/camera_renderer.gd")
const SafeEpisodeRunner := preload("../agents/episode_runner.gd")
const SafeErrorLog := preload("../agents/error_log.gd")
const SafeSession := preload("session.gd")
const SafeSocket := preload("socket.gd")

const DEFAULT_PORT := 11008
## How long a trainer-launched game retries the connection before it quits.
const CONNECT_TIMEOUT_MSEC := 5000
## How long a windowed game waits for a message before it pauses and renders a frame.
const WINDOW_READ_TIMEOUT_USEC := 20_000
const NO_TRAINER_ERROR := (
	"No trainer is listening on port %d. " + "Start `godot-safe-rl train --editor` first."
)

var episodes: SafeEpisodeRunner
var socket := SafeSocket.new()
## Null while no trainer is connected.
var session: SafeSession
var is_awaiting_command := false
var is_paused_for_trainer := false
## The process frame in which a replay changed the speed. No command is read during it.
var skipped_frame := -1

var _tree: SceneTree = Engine.get_main_loop()
var _port := SafeArgs.integer("port", DEFAULT_PORT)
var _is_launched := SafeArgs.has("launched")
var _is_headless := SafeArgs.is_headless() or SafeCameraRenderer.is_enabled
# An exported game opens no socket unless --port is given.
var _can_connect := OS.has_feature("editor") or SafeArgs.has("port")
# A headless game with --port exists only to be trained, so it blocks until it connects.
var _is_blocking := _is_launched or (_is_headless and SafeArgs.has("port"))
var _is_recording_movie := not Engine.get_write_movie_path().is_empty()


func _init(episode_runner: SafeEpisodeRunner) -> void:
	episodes = episode_runner


## Sends the completed step to the trainer, or tries to connect to one if [param may_connect].
func finish_step(may_connect: bool) -> void:
	if session:
		session.send_frames()
	elif not (_can_connect and may_connect):
		episodes.begin_step()
		return
	elif _connect_to_trainer():
		session = SafeSession.new(socket, episodes)
		SafeErrorLog.keep_errors_enabled(_tree)
		trainer_changed.emit()
	else:
		if _is_blocking:
			printerr(NO_TRAINER_ERROR % _port)
			_quit_game(1)
		episodes.begin_step()
		return
	is_awaiting_command = true
	handle_commands()


## Handles commands until the game must run, or in a windowed game until it must render a frame.
func handle_commands() -> void:
	while is_awaiting_command:
		var command := SafeSession.Command.WAIT
		if skipped_frame != Engine.get_process_frames():
			# In a movie, a frame rendered while waiting would be a duplicate frame.
			var timeout_usec := 0 if is_paused_for_trainer else WINDOW_READ_TIMEOUT_USEC
			command = session.read_command(
				-1 if _is_headless or _is_recording_movie else timeout_usec
			)
		if is_paused_for_trainer != (command == SafeSession.Command.WAIT):
			is_paused_for_trainer = not is_paused_for_trainer
			_tree.paused = is_paused_for_trainer
		is_awaiting_command = command == SafeSession.Command.WAIT
		match command:
			SafeSession.Command.WAIT:
				return
			SafeSession.Command.STEP:
				episodes.begin_step()
			SafeSession.Command.RESET:
				if episodes.restart_episodes():
					session.send_frames()
					is_awaiting_command = true
			_:
				_end_session(command == SafeSession.Command.QUIT)


func _connect_to_trainer() -> bool:
	var deadline := Time.get_ticks_msec() + CONNECT_TIMEOUT_MSEC
	while not socket.try_connect(_port):
		if not _is_blocking or Time.get_ticks_msec() > deadline:
			return false
		OS.delay_msec(2)
	# The token lets the trainer distinguish the games it launched from other clients.
	if SafeArgs.has("trainer_token"):
		socket.send_json({"type": "hello", "token": SafeArgs.text("trainer_token")})
	return true


func _end_session(is_quit_requested: bool) -> void:
	socket.close()
	session = null
	episodes.roster.select_policies([])
	if is_quit_requested or _is_launched or _is_headless:
		_quit_game()
		return
	trainer_changed.emit()
	episodes.begin_step()


func _quit_game(exit_code := 0) -> void:
	_can_connect = false
	_tree.quit(exit_code)
