extends RefCounted
## Stops the run if a timer or tween with no known owner runs while a branch is held, and later
## changes that branch. It has then fired too early in the branch's own time.

const SafeErrorLog := preload("error_log.gd")
const SafeSettler := preload("../physics/settler.gd")
const SafeSignalBracket := preload("signal_bracket.gd")
const SafeSubtrees := preload("../physics/subtrees.gd")

const META_NAME := &"safe_rl_guard"
const ERROR := (
	"A %s changed %s, but kept running while that branch was held between two episodes, so its "
	+ "costs would be wrong. It was started outside the branch's own callbacks, such as by a shared "
	+ "script or a tween's callback. Use a Timer node, or a node's own create_tween(), under the "
	+ "node that it changes."
)

var _description := "create_timer() timer"
## A tween's elapsed time at the last tick of each branch's present hold, by instance id.
var _elapsed_seconds: Dictionary[int, float] = {}
## The branches that were held while the timer ran, with their state before its handlers.
var _state_hashes: Dictionary[int, int] = {}
var _has_state := false


## Call on each tick on which [param branch] is held, and with [param is_released] after the last.
static func record_hold(timer: RefCounted, branch: Node, is_released: bool) -> void:
	if not timer.has_meta(META_NAME):
		timer.set_meta(META_NAME, new(timer))
	timer.get_meta(META_NAME).add_branch(timer, branch.get_instance_id(), is_released)


func _init(timer: RefCounted) -> void:
	if timer is SceneTreeTimer:
		SafeSignalBracket.bracket_handlers(timer.timeout, _record_states, _compare_states)
		return
	_description = "tween"
	timer.step_finished.connect(_compare_states.unbind(1))
	SafeSignalBracket.bracket_handlers(timer.finished, _record_states, _compare_states)
	var tree: SceneTree = Engine.get_main_loop()
	tree.process_frame.connect(_schedule_recording)
	tree.physics_frame.connect(_schedule_recording)


func add_branch(timer: RefCounted, branch_id: int, is_released: bool) -> void:
	if timer is Tween:
		# A tween that is bound to one of the branch's nodes stops by itself.
		var seconds: float = timer.get_total_elapsed_time()
		var has_run: bool = _elapsed_seconds.get(branch_id, seconds) != seconds
		_elapsed_seconds[branch_id] = seconds
		if is_released:
			_elapsed_seconds.erase(branch_id)
		if not has_run:
			return
	if branch_id not in _state_hashes:
		_state_hashes[branch_id] = 0
		_has_state = false


# A tween has no signal before its step. Godot processes the tweens directly after the timers.
func _schedule_recording() -> void:
	if _state_hashes:
		var tree: SceneTree = Engine.get_main_loop()
		tree.create_timer(0.0, true, Engine.is_in_physics_frame()).timeout.connect(_record_states)


func _record_states() -> void:
	_has_state = true
	for branch_id in _state_hashes:
		_state_hashes[branch_id] = _hash_branch(instance_from_id(branch_id))


func _compare_states() -> void:
	for branch_id: int in _state_hashes if _has_state else {}:
		var branch: Node = instance_from_id(branch_id)
		if branch and _hash_branch(branch) != _state_hashes[branch_id]:
			SafeErrorLog.report_error(ERROR % [_description, branch.get_path()])


static func _hash_branch(branch: Node) -> int:
	if branch == null:
		return 0
	var state := [SafeSettler.hash_state(branch)]
	for node in SafeSubtrees.list_nodes(branch):
		var script: Script = node.get_script()
		for property: Dictionary in script.get_script_property_list() if script else []:
			if property["usage"] & PROPERTY_USAGE_SCRIPT_VARIABLE:
				state.append(node.get(property["name"]))
	return hash(state)
