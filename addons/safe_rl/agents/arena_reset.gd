extends RefCounted
## Calls one controller's [code]reset()[/code] between two episodes, and holds its branch still
## until the next step begins. The rest of the scene keeps running.

const SafeArenaHold := preload("../physics/arena_hold.gd")
const SafeCameraRenderer := preload("../sensors/camera_renderer.gd")
const SafeSettler := preload("../physics/settler.gd")
const SafeTickPhase := preload("tick_phase.gd")
const SafeTimerHold := preload("timer_hold.gd")
const SafeTimerTracker := preload("timer_tracker.gd")

## The ticks in which a body moves in the server, and Areas then report it.
const AUTOMATIC_SETTLE_TICKS := 2

## Whether [code]reset()[/code] has been called since the episode ended.
var has_reset := false

var _hold := SafeArenaHold.new()
var _timer_hold := SafeTimerHold.new()
var _settler: SafeSettler
var _branch: Node
## The ticks until Areas have reported the last tick, or until they have reported the reset.
var _wait_ticks := 0
## The longest wait after a reset so far. A reset runs so many ticks before its step ends.
var _lead_ticks := 0
var _defers_changes := false
var _has_probed_deferral := false
var _state_hash := 0
var _initial_state_hash := 0
var _accepts_physics_callbacks := true


## Whether [param node] or one of its ancestors is queued for deletion.
static func is_being_freed(node: Node) -> bool:
	while node and not node.is_queued_for_deletion():
		node = node.get_parent()
	return node != null


## [param is_restart] is true if the episode is discarded, so that no signal needs to be awaited.
func begin_reset(branch: Node, shared_roots: Array[Node], is_restart: bool) -> void:
	_set_branch(branch)
	_settler = SafeSettler.new(branch, shared_roots)
	_wait_ticks = 0 if is_restart else int(_settler.has_pending_signal())
	has_reset = false


## Call when another agent may have been spawned in the branch, because it must not be held too.
func narrow_branch(branch: Node) -> void:
	if is_instance_valid(_branch) and _branch.is_ancestor_of(branch):
		var was_held := _hold.is_active
		release_branch()
		_set_branch(branch)
		if was_held:
			hold_branch()


func is_reset_due(remaining_ticks: int) -> bool:
	return not has_reset and _wait_ticks == 0 and remaining_ticks <= _lead_ticks


func is_settled() -> bool:
	return has_reset and _wait_ticks == 0


## Whether a cost that is charged now was caused by the game, as opposed to by the hold.
func accepts_cost() -> bool:
	if not _hold.is_active:
		return true
	if SafeTickPhase.is_in_physics_callback():
		return _accepts_physics_callbacks
	return not SafeTickPhase.is_polling


## Accounts for a tick that ran while the branch was held.
func process_tick() -> void:
	_hold.restore_bodies()
	_wait_ticks = maxi(0, _wait_ticks - 1)


## Holds the branch for the next tick.
func hold_branch() -> void:
	_timer_hold.hold_timers(_branch)
	_hold.hold_nodes(_branch, has_reset)
	_accepts_physics_callbacks = (
		not _settler.has_force_integrator() or _settler.has_pending_signal()
	)


func release_branch() -> void:
	_hold.release_nodes()
	_timer_hold.release_timers()


## A negative [param settle_ticks] waits only if the reset needs it.
func reset_controller(controller: Node, settle_ticks: int) -> void:
	# reset() may read, pause or restart its timers.
	release_branch()
	_settler.record_transforms()
	var previous_hash := SafeSettler.hash_state(_branch)
	# Deferred calls run in order, so only those that reset() makes run between these two.
	_record_state.call_deferred()
	SafeTimerTracker.call_as_owner(_branch, controller.reset, true)
	has_reset = true
	SafeCameraRenderer.has_stale_transforms = true
	if not (is_instance_valid(controller) and controller.is_inside_tree()):
		return
	_compare_state.call_deferred()
	var state_hash := SafeSettler.hash_state(_branch)
	# A reset that leaves moved nodes where they are has probably deferred its work.
	var is_probe := (
		not _has_probed_deferral
		and state_hash == previous_hash
		and _initial_state_hash not in [0, state_hash]
	)
	_has_probed_deferral = _has_probed_deferral or is_probe
	_initial_state_hash = state_hash
	_settler.teleport_objects()
	_wait_ticks = settle_ticks
	if settle_ticks < 0:
		var is_needed := _defers_changes or is_probe or _settler.needs_physics_step()
		_wait_ticks = AUTOMATIC_SETTLE_TICKS if is_needed else 0
	_lead_ticks = maxi(_lead_ticks, _wait_ticks)


func end_reset() -> void:
	has_reset = false
	release_branch()
	SafeSettler.update_casts(_branch)


func _set_branch(branch: Node) -> void:
	_branch = branch
	if SafeTimerTracker.instance:
		SafeTimerTracker.instance.watch_branch(branch)


func _record_state() -> void:
	if is_instance_valid(_branch):
		_state_hash = SafeSettler.hash_state(_branch)


func _compare_state() -> void:
	if is_instance_valid(_branch) and SafeSettler.hash_state(_branch) != _state_hash:
		_defers_changes = true
		_settler.teleport_objects()
		# The hold would otherwise restore the rigid bodies to their state before those calls.
		if _hold.is_active:
			_hold.release_nodes()
			hold_branch()
