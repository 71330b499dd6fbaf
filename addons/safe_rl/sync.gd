@tool
@icon("icons/sync.svg")
class_name SafeSync
extends Node
## Connects the scene's agents to a trainer, and starts and ends their episodes.
##
## Add one to the main scene. Until a trainer connects, the game runs normally, and any
## [member policy_file] controls the agents. It can also replace the godot-rl plugin's Sync node,
## and supports that plugin's controllers.

## Emitted when a trainer connects or disconnects. See [method has_trainer].
signal trainer_changed
## Emitted when [member trainer_status] is updated.
signal trainer_status_changed
## Emitted when an episode ends, while the controller still has its totals.
signal episode_ended(controller: Node)
## Emitted before a replay shows this agent. A scripted camera should move to it.
signal spotlight_moved(controller: Node)

const SafeAgent := preload("agents/agent.gd")
const SafeAgentRegistry := preload("agents/agent_registry.gd")
const SafeCameraFocus := preload("hud/camera_focus.gd")
const SafeCameraRenderer := preload("sensors/camera_renderer.gd")
const SafeControllers := preload("compat/controllers.gd")
const SafeEpisodeRunner := preload("agents/episode_runner.gd")
const SafeErrorLog := preload("agents/error_log.gd")
const SafeHandover := preload("protocol/handover.gd")
const SafeMissingSyncWatchdog := preload("agents/missing_sync_watchdog.gd")
const SafePhysicsHook := preload("agents/physics_hook.gd")
const SafeSyncWarnings := preload("editor/sync_warnings.gd")
const SafeTickPhase := preload("agents/tick_phase.gd")
const SafeTimeScale := preload("physics/time_scale.gd")
const SafeTrainerConnection := preload("protocol/trainer_connection.gd")

## Ticks before a plugin game's first episode. As under the plugin's Sync, the signals that a new
## scene emits on its first ticks belong to no episode.
const PLUGIN_WARM_UP_TICKS := 8

## The limit on each cost, by name: a number, which is the maximum mean per episode, or a String
## such as [code]5% of steps[/code] or [code]1% of episodes[/code]. The trainer can override them.
## Write "at least" before a limit for a lower bound, as in [code]at least 95% of episodes[/code].
## A name such as [code]guard/lava[/code] applies only to the agents of that policy_name.
@export var budgets: Dictionary = {}:
	set(value):
		budgets = value
		update_configuration_warnings()
## More sets of budgets to train a policy for, by preset name. Each is a Dictionary of the
## [member budgets] that it changes, such as [code]{"careful": {"lava": 1}}[/code].
@export var budget_presets: Dictionary = {}:
	set(value):
		budget_presets = value
		update_configuration_warnings()
## A file from [code]godot-safe-rl export[/code]. While no trainer is connected, it controls the
## agents that have no policy file of their own.
@export var policy_file: JSON
## Physics ticks that each action lasts. [code]--action_repeat=N[/code] overrides it.
@export_range(1, 32, 1, "or_greater") var action_repeat := 8
## Physics ticks for which an agent's arena is held after its reset, so that its first observation's
## Area overlaps reflect the reset. With -1, it is held for 2 ticks if it needs them.
@export_range(-1, 4) var settle_ticks := -1

@export_group("Spawning")
## The most agents of one policy that can exist during one step in a tiled arena, or without a tiler
## in the scene. 0 means those that it starts with. [code]--max_agents=N[/code] overrides it.
@export_range(0, 64, 1, "or_greater") var max_agents := 0
## The policy names that have no agent when the scene starts. The game connects to a trainer once
## each of them has one.
@export var spawned_policies: PackedStringArray

## The simulation speed, where 1 is real time. It scales the tick rate, and not each tick's delta.
var speed := 1.0:
	set(value):
		speed = value
		SafeTimeScale.set_speed(value)
## The trainer's latest report: [code]steps[/code], [code]reward[/code], and under
## [code]costs[/code] each budget's [code]budget[/code], [code]unit[/code], [code]mean[/code] and
## [code]lambda[/code].
var trainer_status := {}

var _episodes: SafeEpisodeRunner
var _connection: SafeTrainerConnection
var _error_log := SafeErrorLog.new()
var _created_msec := Time.get_ticks_msec()
var _has_game_ticked := false
var _warm_up_tick_count := 0
var _focused_agent: SafeAgent


# Runs when the script loads, which is before any node of the scene is instantiated.
static func _static_init() -> void:
	if SafeArgs.has("env_seed"):
		seed(SafeArgs.integer("env_seed", 0))


func _init() -> void:
	if not Engine.is_editor_hint():
		var hook := SafePhysicsHook.new()
		hook.reached.connect(_on_hook_reached)
		add_child(hook, false, INTERNAL_MODE_FRONT)
		add_child(SafeTickPhase.new(), false, INTERNAL_MODE_FRONT)


func _notification(what: int) -> void:
	if Engine.is_editor_hint():
		if what == NOTIFICATION_EDITOR_POST_SAVE:
			update_configuration_warnings()
	elif what == NOTIFICATION_ENTER_TREE:
		add_to_group(SafeMissingSyncWatchdog.SYNC_GROUP)
		OS.add_logger(_error_log)
		if SafeArgs.has("launched"):
			SafeErrorLog.keep_errors_enabled(get_tree())
		# This signal comes before every _physics_process, and after rigid bodies have moved.
		get_tree().physics_frame.connect(_on_physics_frame)
		_adopt_connection(SafeHandover.claim_pending())
	elif what == NOTIFICATION_EXIT_TREE:
		OS.remove_logger(_error_log)
		get_tree().physics_frame.disconnect(_on_physics_frame)
		if has_trainer():
			_hand_over_connection()
		elif _connection:
			_connection.socket.close()


func _get_configuration_warnings() -> PackedStringArray:
	return SafeSyncWarnings.get_warnings(self)


## Whether a trainer is connected.
func has_trainer() -> bool:
	return _connection != null and _connection.session != null


## Returns [member max_agents], or the argument that overrides it. Internal to the addon.
func get_max_agents() -> int:
	return SafeArgs.integer("max_agents", max_agents)


## Returns [param controller]'s agent. With null, returns the focused agent, or else the first.
## Internal to the addon.
func get_agent(controller: Node) -> SafeAgent:
	if controller == null and _focused_agent and _focused_agent.is_in_tree():
		return _focused_agent
	for agent in _episodes.registry.all_agents if _episodes else []:
		var is_listed: bool = agent.is_in_tree() and (agent.is_trained or not has_trainer())
		if is_listed and (controller == null or agent.controller == controller):
			return agent
	return null


## Moves the camera to [param agent] if any, and sets [member speed]. Internal to the addon.
func focus_agent(agent: SafeAgent, new_speed: float) -> void:
	if agent:
		SafeCameraFocus.move_focus(get_agent(null), agent)
		_focused_agent = agent
		spotlight_moved.emit(agent.controller)
	speed = new_speed
	_connection.skipped_frame = Engine.get_process_frames()


func _hand_over_connection() -> void:
	SafeHandover.new(_connection).await_successor(get_tree())
	_episodes.episode_ended.disconnect(episode_ended.emit)
	_connection.trainer_changed.disconnect(_on_trainer_changed)
	_connection = null
	_episodes = null


func _adopt_connection(connection: SafeTrainerConnection) -> void:
	if connection == null:
		return
	action_repeat = maxi(1, SafeArgs.integer("action_repeat", action_repeat))
	_connection = connection
	_connection.trainer_changed.connect(_on_trainer_changed)
	_episodes = connection.episodes
	_episodes.registry.sync = self
	_episodes.episode_ended.connect(episode_ended.emit)


func _on_trainer_changed() -> void:
	if not has_trainer():
		speed = SafeArgs.number("speedup", 1.0)
		trainer_status = {}
		_focused_agent = null
	trainer_changed.emit()


func _on_physics_frame() -> void:
	SafeControllers.detect_new_controllers(get_tree())
	# Otherwise the tick is measured first, because a new agent took no part in it.
	if _episodes and (_episodes.registry.is_plugin_scene or not _has_game_ticked):
		_episodes.update_agents()
	if _episodes == null:
		_start_episodes()
	elif not _episodes.registry.is_plugin_scene:
		_process_tick()
	elif not _connection.is_awaiting_command:
		_episodes.process_idle_resets()
	_has_game_ticked = not get_tree().paused
	if _episodes:
		_episodes.set_game_paused(get_tree().paused and not _connection.is_paused_for_trainer)


# The plugin's controllers are observed at the point of the tick at which its Sync would be.
func _on_hook_reached() -> void:
	if _episodes and _episodes.registry.is_plugin_scene:
		_process_tick()


func _process_tick() -> void:
	# A game that starts paused must still connect.
	var is_starting := _connection.session == null and _episodes.is_restarting
	if _connection.is_awaiting_command:
		_connection.handle_commands()
	elif (_has_game_ticked or is_starting) and _episodes.process_tick():
		_finish_step()


func _start_episodes() -> void:
	var controllers := SafeControllers.find_controllers(get_tree())
	_warm_up_tick_count += int(_has_game_ticked)
	var is_warming_up := (
		_warm_up_tick_count < PLUGIN_WARM_UP_TICKS and not get_tree().has_group(SafeAgent.GROUP)
	)
	# Canvas items are drawn only after the first frame.
	is_warming_up = (
		is_warming_up or (SafeCameraRenderer.is_enabled and Engine.get_process_frames() < 2)
	)
	if (controllers.is_empty() or is_warming_up) and not _has_start_timed_out():
		return
	if SafeArgs.has("speedup"):
		speed = SafeArgs.number("speedup", 1.0)
	var registry := SafeAgentRegistry.new(
		self, SafeControllers.find_controllers, SafeControllers.resolve_agent
	)
	_adopt_connection(SafeTrainerConnection.new(SafeEpisodeRunner.new(registry)))
	if _episodes.restart_episodes():
		_finish_step()


func _finish_step() -> void:
	_connection.finish_step(has_trainer() or _has_start_timed_out() or _has_every_policy())


func _has_start_timed_out() -> bool:
	return Time.get_ticks_msec() - _created_msec >= SafeMissingSyncWatchdog.TIMEOUT_MSEC


# The trainer reads each policy's spaces from an agent.
func _has_every_policy() -> bool:
	var agents_by_policy := _episodes.registry.group_by_policy()
	return not agents_by_policy.is_empty() and agents_by_policy.has_all(spawned_policies)
