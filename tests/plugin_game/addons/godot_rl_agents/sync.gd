class_name Sync
extends Node
## A stub of the godot-rl plugin's Sync node, with the same order of events.
##
## It seeds after the scene is ready. It replies to a reset one step late, then runs another step
## and drops that step's info. --legacy emulates a version that sends one space for all agents, and
## no info.

var action_repeat := 8
## Human, training or ONNX inference.
var control_mode := 1

var _peer := StreamPeerTCP.new()
var _tick_count := -1
var _pending_reply_type := ""
var _is_legacy := get_option("legacy") != ""


static func get_option(key: String, fallback := "") -> String:
	for argument in OS.get_cmdline_args():
		if argument.begins_with("--%s=" % key):
			fallback = argument.get_slice("=", 1)
	return fallback


func _ready() -> void:
	await get_parent().ready
	_initialize()


func _initialize() -> void:
	Engine.physics_ticks_per_second = 60
	set_physics_process(connect_to_server())
	if not is_physics_processing():
		return
	_read_message()
	_read_message()
	var description := {"type": "env_info", "n_agents": _get_agents().size()}
	description["observation_space"] = _call_agents("get_obs_space")
	description["action_space"] = _call_agents("get_action_space")
	if _is_legacy:
		description["observation_space"] = description["observation_space"][0]
		description["action_space"] = description["action_space"][0]
	else:
		description["agent_policy_names"] = _get_agents().map(func(a): return a.policy_name)
	_write_message(description)
	seed(int(get_option("env_seed", "1")))


func _physics_process(_delta: float) -> void:
	_tick_count += 1
	if _tick_count % action_repeat != 0:
		return
	var reply := {"type": _pending_reply_type, "obs": _call_agents("get_obs")}
	if not _is_legacy:
		reply["info"] = _call_agents("get_info")
	if _pending_reply_type == "step":
		reply.merge({"reward": _call_agents("get_reward"), "done": _call_agents("get_done")})
		_call_agents("zero_reward")
		_call_agents("set_done_false")
	if _pending_reply_type:
		_write_message(reply)
	_pending_reply_type = "" if _pending_reply_type == "reset" else _handle_command()


func connect_to_server() -> bool:
	_peer.connect_to_host("127.0.0.1", int(get_option("port")))
	while _peer.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		_peer.poll()
	_peer.set_no_delay(not _is_legacy)
	return true


# Returns the type of the reply that the command requires.
func _handle_command() -> String:
	var message := _read_message()
	while message["type"] == "call":
		_write_message({"type": "call", "returns": _call_agents(message["method"])})
		message = _read_message()
	for index in _get_agents().size():
		if message["type"] == "reset":
			_get_agents()[index].needs_reset = true
		elif message["type"] == "action":
			_get_agents()[index].set_action(message["action"][index])
	if message["type"] == "close":
		get_tree().quit()
	return {"reset": "reset", "action": "step"}.get(message["type"], "")


func _get_agents() -> Array[Node]:
	return get_tree().get_nodes_in_group("AGENT")


func _call_agents(method: String) -> Array:
	return _get_agents().map(func(agent: Node) -> Variant: return agent.call(method))


func _read_message() -> Dictionary:
	var text := _peer.get_string()
	return JSON.parse_string(text) if text else {"type": "close"}


func _write_message(message: Dictionary) -> void:
	_peer.put_string(JSON.stringify(message, "", false))
