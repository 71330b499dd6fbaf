extends Node
## Emits [signal charged] on each tick while a burn lasts. A burn can outlast its episode.

signal charged

## What starts a burn: "ready", "physics_process", "process", "deferred", "timer_node",
## "episode_ended", or a caller of [method start_burn].
var trigger := ""
## What ends a burn: "await", "await_chain", "await_after_free", "method", "lambda", "polled",
## "physics_timer", "tween", "await_tween", "physics_frame" or "process_frame".
var clock := ""
var burn_ticks := 0
var period_ticks := 7

var _tick := 0
var _burn_counts := [0]
var _polled_timers: Array[SceneTreeTimer] = []
var _resources := [Resource.new(), Resource.new(), Resource.new()]
var _timer := Timer.new()


func _ready() -> void:
	_timer.one_shot = true
	_timer.timeout.connect(start_burn)
	add_child(_timer)
	while trigger == "ready":
		start_burn()
		await get_tree().create_timer(_to_seconds(burn_ticks + period_ticks)).timeout


func _physics_process(_delta: float) -> void:
	_tick += 1
	# Games create temporary objects on each tick.
	RefCounted.new().get_class()
	var is_running := func(timer: SceneTreeTimer) -> bool: return timer.time_left > 0.0
	for _burn in _burn_counts[0] + _polled_timers.filter(is_running).size():
		charged.emit()
	match trigger if _tick % period_ticks == 0 else "":
		"physics_process":
			start_burn()
		"deferred":
			start_burn.call_deferred()
		"timer_node":
			_timer.start(_to_seconds(2))


func _process(_delta: float) -> void:
	if trigger == "process" and _tick % period_ticks == 1:
		start_burn()


func on_episode_ended() -> void:
	if trigger == "episode_ended":
		start_burn()


func start_burn() -> void:
	var tree := get_tree()
	var seconds := _to_seconds(burn_ticks)
	var counts := _burn_counts
	counts[0] += int(clock != "polled")
	match clock:
		"await", "await_after_free":
			if clock == "await_after_free":
				_resources.clear()
			await tree.create_timer(seconds).timeout
			_resources = [Resource.new(), Resource.new()]
			_stop_burn()
		"await_chain":
			for _index in burn_ticks:
				await tree.create_timer(_to_seconds(1)).timeout
			_stop_burn()
		"physics_frame", "process_frame":
			for _index in burn_ticks:
				await Signal(tree, clock)
			await tree.create_timer(_to_seconds(2)).timeout
			_stop_burn()
		"method", "physics_timer":
			tree.create_timer(seconds, true, clock == "physics_timer").timeout.connect(_stop_burn)
		"lambda":
			tree.create_timer(seconds).timeout.connect(func() -> void: counts[0] -= 1)
		"polled":
			_polled_timers.append(tree.create_timer(seconds))
		"tween":
			tree.create_tween().tween_callback(_stop_burn).set_delay(seconds)
		"await_tween":
			var tween := tree.create_tween()
			tween.tween_interval(seconds)
			await tween.finished
			await tree.create_timer(_to_seconds(2)).timeout
			_stop_burn()


func _stop_burn() -> void:
	_burn_counts[0] -= 1


func _to_seconds(tick_count: int) -> float:
	return (tick_count - 0.5) / 60.0
