extends SafeAIController2D
## Observes its episode's number and its step, for 4 steps. Its mask depends on the step, and allows
## nothing after the last one. A forbidden choice that reaches it costs 1 of "forbidden".
##
## --stack is its observation_stack, --mixed adds a continuous action, and --fault breaks its mask.
## With --on_request, each agent requests its decisions at its own interval.
## With --policy it plays that file and prints 12 actions, with --alone after freeing the SafeSync.

const EPISODE_STEPS := 4

var _episode := 0
var _step := 0
var _action_count := 0


func _ready() -> void:
	observation_stack = SafeArgs.integer("stack", 1)
	decides_on_request = SafeArgs.has("on_request")
	add_cost("forbidden", 0.0)
	if SafeArgs.has("policy"):
		policy_file = JSON.new()
		policy_file.parse(FileAccess.get_file_as_string(SafeArgs.text("policy")))
	if SafeArgs.has("alone"):
		$"../SafeSync".free()


func _physics_process(_delta: float) -> void:
	if decides_on_request and Engine.get_physics_frames() % (3 + get_meta("index")) == 0:
		request_decision()
	if done and SafeArgs.has("alone"):
		done = false
		reset()


func get_obs() -> Dictionary:
	return {"obs": [_episode, _step]}


func get_action_space() -> Dictionary:
	if SafeArgs.text("fault") == "continuous":
		return {"z": {"size": 2, "action_type": "continuous"}}
	var space := {"a": {"size": 5, "action_type": "discrete"}}
	if SafeArgs.has("mixed"):
		space["z"] = {"size": 2, "action_type": "continuous"}
	return space.merged({"button": {"size": 1, "action_type": "discrete"}})


func get_action_mask() -> Dictionary:
	match SafeArgs.text("fault") if _step == 2 else "":
		"empty":
			return {"a": [false, false, false, false, false]}
		"short":
			return {"a": [true]}
		"numbers":
			return {"a": [1, 0, 0, 0, 0]}
		"misspelt":
			return {"b": [true, true]}
	return {"a": range(5).map(_is_allowed)}


func set_action(action: Dictionary) -> void:
	add_cost("forbidden", float(not _is_allowed(action["a"])))
	reward += action["a"]
	_step += 1
	done = _step == EPISODE_STEPS
	if SafeArgs.has("policy"):
		print(JSON.stringify([action["a"]] + action.get("z", []) + [action["button"]]))
		_action_count += 1
		if _action_count == 12:
			get_tree().quit()


func reset() -> void:
	_episode += int(_step == EPISODE_STEPS)
	_step = 0


func _is_allowed(choice: int) -> bool:
	return _step < EPISODE_STEPS and (choice + _step) % 3 == 0
