extends RefCounted
## Stops one branch's SceneTreeTimers and Tweens between two episodes. They belong to the tree, so
## disabling the branch does not stop them.

const SafeFrameWait := preload("frame_wait.gd")
const SafeSubtrees := preload("../physics/subtrees.gd")
const SafeTimerGuard := preload("timer_guard.gd")
const SafeTimerTracker := preload("timer_tracker.gd")

var _branch: Node
var _seconds_left: Dictionary[SceneTreeTimer, float] = {}
var _tweens: Array[Tween] = []
var _frame_waits: Array[SafeFrameWait] = []


## Call on each held tick. It also holds each timer that [param branch] starts meanwhile.
func hold_timers(branch: Node) -> void:
	var tracker: SafeTimerTracker = SafeTimerTracker.instance
	if tracker == null:
		return
	_branch = branch
	if not tracker.timer_found.is_connected(_on_timer_found):
		tracker.add_missed_timers(branch)
		for node in SafeSubtrees.list_nodes(branch):
			for timer: RefCounted in tracker.get_timers(node.get_instance_id()):
				_hold_timer(timer)
		tracker.timer_found.connect(_on_timer_found)
	for timer: RefCounted in tracker.get_timers(0):
		SafeTimerGuard.record_hold(timer, branch, false)


func release_timers() -> void:
	var tracker: SafeTimerTracker = SafeTimerTracker.instance
	if tracker == null or not tracker.timer_found.is_connected(_on_timer_found):
		return
	tracker.timer_found.disconnect(_on_timer_found)
	for timer: RefCounted in tracker.get_timers(0):
		SafeTimerGuard.record_hold(timer, _branch, true)
	for timer in _seconds_left:
		# The game may have assigned another value since.
		if timer.time_left == INF:
			timer.time_left = _seconds_left[timer]
	for tween in _tweens:
		if tween.is_valid():
			tween.play()
	for frame_wait in _frame_waits:
		frame_wait.is_held = false
	_frame_waits.clear()
	_seconds_left.clear()
	_tweens.clear()


func _on_timer_found(timer: RefCounted, owner_id: int) -> void:
	if not is_instance_valid(_branch):
		return
	if owner_id == 0:
		SafeTimerGuard.record_hold(timer, _branch, false)
	elif owner_id == _branch.get_instance_id():
		_hold_timer(timer)


func _hold_timer(timer: RefCounted) -> void:
	if timer is SafeFrameWait:
		timer.is_held = true
		_frame_waits.append(timer)
	elif timer is Tween and timer.is_running():
		timer.pause()
		_tweens.append(timer)
	elif timer is SceneTreeTimer and timer.time_left < INF:
		_seconds_left[timer as SceneTreeTimer] = timer.time_left
		timer.time_left = INF
