extends SafeAIController2D
## Terminates on tick 20, and is charged in an episode_ended handler. With --pause, it pauses the
## tree on that tick, and awaits a Timer node or a create_timer() timer. It observes one packed
## array of each type.

var _tick := 0


func _ready() -> void:
	reset_after = 0
	get_node("../SafeSync").episode_ended.connect(_on_episode_ended)


func _physics_process(_delta: float) -> void:
	_tick += 1
	add_cost("ticks", 1.0)
	done = _tick % 20 == 0
	if done and SafeArgs.has("pause"):
		get_tree().paused = true
		await _start_timer()
		print("paused=%s tick=%d" % [get_tree().paused, _tick])
		get_tree().quit()


func get_obs() -> Dictionary:
	return {
		"lidar2d": PackedFloat64Array([0.25, -1.5]),
		"int32": PackedInt32Array([1, 2]),
		"int64": PackedInt64Array([3]),
		"bytes": PackedByteArray([4]),
	}


func get_action_space() -> Dictionary:
	return {"push": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	pass


func _on_episode_ended(controller: Node) -> void:
	if controller == self:
		add_cost("handler", 1.0)


func _start_timer() -> Signal:
	if SafeArgs.text("pause") != "node":
		return get_tree().create_timer(1.0).timeout
	var timer := Timer.new()
	timer.process_mode = PROCESS_MODE_ALWAYS
	timer.autostart = true
	add_child(timer)
	return timer.timeout
