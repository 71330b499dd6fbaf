extends RefCounted
## Handles one trainer's messages, in the godot-rl 0.7 protocol with this addon's extensions.

## What the game must do next.
enum Command { WAIT, STEP, RESET, QUIT, DISCONNECT }

const SafeAgentRegistry := preload("../agents/agent_registry.gd")
const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafeEnvInfo := preload("env_info.gd")
const SafeEpisodeParameters := preload("../agents/episode_parameters.gd")
const SafeEpisodeRunner := preload("../agents/episode_runner.gd")
const SafeErrorLog := preload("../agents/error_log.gd")
const SafeFrameCodec := preload("frame_codec.gd")
const SafeGroupRequests := preload("group_requests.gd")
const SafeMessageSchema := preload("message_schema.gd")
const SafePolicyGroup := preload("../agents/policy_group.gd")
const SafeSocket := preload("socket.gd")
const SafeWorkerLauncher := preload("worker_launcher.gd")

## The messages that address a policy group: the one that they name, or else the first.
const GROUP_REQUESTS: Array[String] = [
	"agents", "call", "cost_limits", "places", "policy", "spotlight"
]
const AGENT_LIMIT_ERROR := (
	'The game has spawned more agents of the policy "%s" than its %d rows can hold. '
	+ "Set the SafeSync's max_agents to %d."
)

var _groups: Array[SafePolicyGroup]:
	get:
		return _episodes.roster.groups
var _sync: Node:
	get:
		return _registry.sync
var _socket: SafeSocket
var _episodes: SafeEpisodeRunner
var _registry: SafeAgentRegistry
var _is_packed := false
var _sent_cost_count := 0
var _policies: Dictionary[String, SafePolicy] = {}
## The index of the group that the next action message is for.
var _acting_index := 0


func _init(socket: SafeSocket, episodes: SafeEpisodeRunner) -> void:
	_socket = socket
	_episodes = episodes
	_registry = episodes.registry


## Sends a frame for each policy group.
func send_frames() -> void:
	if _send_logged_error() or _groups.any(_send_agent_limit_error):
		return
	if _groups.is_empty():
		_send_error("SafeSync received a step request before env_info.")
	for group in _groups:
		if _is_packed:
			_socket.send_bytes(SafeFrameCodec.encode_packed(group.frame, _sent_cost_count))
		else:
			_socket.send_json(SafeFrameCodec.encode_message(group.frame))
	_sent_cost_count = SafeCostRegistry.columns.size()


## Handles messages until one requires the game to run, or until none arrives for
## [param timeout_usec]. A negative [param timeout_usec] blocks indefinitely.
func read_command(timeout_usec: int) -> Command:
	var command := Command.WAIT
	while command == Command.WAIT and (timeout_usec < 0 or _socket.wait_readable(timeout_usec)):
		var bytes := _socket.receive_bytes()
		if bytes.is_empty():
			command = Command.DISCONNECT
		elif bytes[0] == SafeFrameCodec.ACTIONS_TAG:
			command = _apply_actions(bytes.slice(4).to_float32_array())
		else:
			var message: Variant = JSON.parse_string(bytes.get_string_from_utf8())
			if not _is_valid(message):
				_send_error("SafeSync received an invalid message: " + str(message).left(200))
				continue
			command = _handle_message(message)
			if message["type"] == "spotlight":
				break
	return command


func _is_valid(message: Variant) -> bool:
	if not SafeMessageSchema.is_valid(message):
		return false
	if message["type"] not in GROUP_REQUESTS:
		return true
	var group := _find_group(message)
	return group != null and SafeMessageSchema.has_valid_indices(message, group.agents.size())


func _find_group(message: Dictionary) -> SafePolicyGroup:
	for group in _groups:
		if group.policy_name == message.get("policy_name", group.policy_name):
			return group
	return null


func _handle_message(message: Dictionary) -> Command:
	match message["type"]:
		"action":
			return _apply_actions(_flatten_actions(message["action"]))
		"play":
			return _apply_policy_actions()
		"reset":
			if message.has("seed"):
				seed(int(message["seed"]))
			_acting_index = 0
			return Command.RESET
		"close":
			return Command.QUIT
		"env_info":
			_handle_env_info(message.get("safe_rl", {}))
		"status":
			_sync.trainer_status = message
			_sync.trainer_status_changed.emit()
		"helper":
			SafeWorkerLauncher.launch_worker(message, _sync.get_tree().current_scene)
		"parameters":
			var read_names := SafeEpisodeParameters.handle_message(message)
			_send_reply({"type": "parameters", "returns": read_names})
		"spotlight":
			for index: int in message["indices"]:
				_sync.focus_agent(_find_group(message).agents[index], message["speed"])
		var type when type in GROUP_REQUESTS:
			_send_reply({"type": type, "returns": _handle_request(message, _find_group(message))})
	return Command.WAIT


func _handle_request(message: Dictionary, group: SafePolicyGroup) -> Variant:
	match message["type"]:
		"agents":
			return SafeGroupRequests.access_member(group, message)
		"call":
			return SafeGroupRequests.call_method(group, message["method"])
		"cost_limits":
			return SafeGroupRequests.describe_cost_limits(group)
		"places":
			return SafeGroupRequests.toggle_cost_locations(group)
		"policy":
			_policies[group.policy_name] = SafeGroupRequests.load_policy(
				group, message, _sync.action_repeat
			)
	return null


func _handle_env_info(request: Dictionary) -> void:
	var agents_by_policy := _registry.group_by_policy()
	var policy_names := agents_by_policy.keys()
	if policy_names.is_empty():
		_send_error("The scene has no agent. Add a SafeAIController3D or SafeAIController2D.")
		return
	for policy_name: String in _sync.spawned_policies:
		if policy_name not in policy_names:
			_send_error('No agent of "%s", in spawned_policies, has been spawned.' % policy_name)
			return
	var selected_names := [request["policy_name"]] if "policy_name" in request else policy_names
	var is_ambiguous: bool = selected_names.size() > 1 and not request.get("all_policies", false)
	if is_ambiguous or selected_names[0] not in policy_names:
		_socket.send_json(SafeEnvInfo.describe_policies(agents_by_policy))
		return
	_is_packed = request.get("packed", false)
	_acting_index = 0
	if request.has("speed") and not SafeArgs.has("speedup"):
		_sync.speed = request["speed"]
	_episodes.roster.select_policies(selected_names, "policy_name" not in request)
	_sent_cost_count = SafeCostRegistry.columns.size()
	var descriptions := _groups.map(
		func(group: SafePolicyGroup) -> Dictionary:
			return SafeEnvInfo.describe_group(_sync, group, policy_names, _is_packed)
	)
	var reply: Dictionary = descriptions.pop_front()
	_send_reply(reply.merged({"other_policies": descriptions} if descriptions else {}))


# Returns null, and sends an error, if there is no group.
func _get_acting_group() -> SafePolicyGroup:
	if _groups.is_empty():
		_send_error("SafeSync received actions before env_info.")
		return null
	return _groups[_acting_index]


# The step begins once every group has acted.
func _finish_acting() -> Command:
	_acting_index = (_acting_index + 1) % _groups.size()
	return Command.STEP if _acting_index == 0 else Command.WAIT


func _apply_actions(values: PackedFloat32Array) -> Command:
	var group := _get_acting_group()
	if group == null:
		return Command.WAIT
	var expected_count := group.spaces.action_width * group.agents.size()
	if values.size() != expected_count:
		var counts := [values.size(), expected_count]
		_send_error("SafeSync received %d action values, but its agents take %d." % counts)
		return Command.WAIT
	group.dispatch_actions(values)
	return _finish_acting()


func _flatten_actions(actions: Array) -> PackedFloat32Array:
	var values := PackedFloat32Array()
	for action: Dictionary in actions:
		for key: String in _groups[_acting_index].spaces.action_names if _groups else []:
			var value: Variant = action.get(key)
			var numbers: Array = Array(value if value is Array else [value], TYPE_FLOAT, &"", null)
			values.append_array(numbers)
	return values


# Reads the frame's observations, because a second get_obs() would advance a stateful sensor.
func _apply_policy_actions() -> Command:
	var group := _get_acting_group()
	if group == null:
		return Command.WAIT
	var policy: SafePolicy = _policies.get(group.policy_name)
	for agent in group.frame.deciding_agents:
		var action := policy.act(group.frame.observations.get_row(agent.row)) if policy else {}
		if action.is_empty():
			_send_error('SafeSync received "play", but has no policy action for %s.' % agent.path)
			return Command.WAIT
		agent.apply_action(action)
	return _finish_acting()


## Returns whether [param group] has too few rows. If so, the trainer receives an error.
func _send_agent_limit_error(group: SafePolicyGroup) -> bool:
	var max_agents := group.required_max_agents
	if max_agents > 0:
		var message := AGENT_LIMIT_ERROR % [group.policy_name, group.agents.size(), max_agents]
		_socket.send_json({"type": "error", "message": message, "max_agents": max_agents})
	return max_agents > 0


func _send_error(message: String) -> void:
	SafeErrorLog.report_error(message)
	_send_logged_error()


func _send_reply(message: Dictionary) -> void:
	if not _send_logged_error():
		_socket.send_json(message)


## Returns whether an error has been logged. If so, the trainer receives it instead of any data.
func _send_logged_error() -> bool:
	var error := SafeErrorLog.get_first_error()
	if not error.is_empty():
		_socket.send_json({"type": "error", "message": error})
	return not error.is_empty()
