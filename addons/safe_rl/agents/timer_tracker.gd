extends RefCounted
## Finds the node that owns each SceneTreeTimer, Tween and awaited frame. Godot records none.
##
## The owner is the node on whose behalf code was running when the timer was created: in its
## branch's processing, in its [code]_ready[/code], in a handler of its signal or of its earlier
## timer, in a call by the addon, or in a call that one of those deferred.

## [param owner_id] is an instance id, or 0 if the owner is unknown.
signal timer_found(timer: RefCounted, owner_id: int)

const SafeBranchMarker := preload("../physics/branch_marker.gd")
const SafeErrorLog := preload("error_log.gd")
const SafeFrameWait := preload("frame_wait.gd")
const SafeObjectRecorder := preload("object_recorder.gd")
const SafeSignalBracket := preload("signal_bracket.gd")
const SafeSourceSearch := preload("source_search.gd")
const SafeSubtrees := preload("../physics/subtrees.gd")

const TIMER_CALLS: Array[String] = [
	"create_timer",
	"create_tween",
	"await get_tree().physics_frame",
	"await get_tree().process_frame",
]
const CONTACT_SIGNALS: Array[StringName] = [
	&"area_entered", &"area_exited", &"body_entered", &"body_exited"
]
const END_MARKER_META := &"safe_rl_end_marker"
const TRACKED_META := &"safe_rl_tracked"
const LAYOUT_ERROR := (
	"Godot %s assigns instance ids in an unknown way, so the game's create_timer() timers and "
	+ "tweens cannot be held between episodes. Use Godot 4.6, or replace them with Timer nodes."
)

## Null in a game whose scripts create no timers or tweens.
static var instance: RefCounted

## The timers and tweens of each owner, including some that have finished.
var _timers_by_owner: Dictionary[int, Array] = {}
var _recorder := SafeObjectRecorder.new()
## The owners of the nested calls in progress.
var _owner_stack: Array[int] = []
## The owner of the deferred calls in progress.
var _deferred_owner_id := 0
## The objects that each owner has created, as instance ids.
var _created_ids: Dictionary[int, Array] = {}
## True in reset(), and in the code after its awaited frames, which runs during the settle ticks.
var _is_in_reset := false
var _branch_ids: Dictionary[int, bool] = {}


## Call when [param controller] enters the tree.
static func start_tracking(controller: Node) -> void:
	if instance or Engine.is_editor_hint():
		return
	if TIMER_CALLS.any(SafeSourceSearch.may_contain_call):
		instance = new()
		instance.watch_tree(controller.get_tree())


## Calls [param callable], and attributes the timers that it creates to [param node].
static func call_as_owner(node: Node, callable: Callable, is_reset := false) -> void:
	if instance:
		instance.run_callable(callable, node.get_instance_id(), is_reset)
	else:
		callable.call()


func watch_tree(tree: SceneTree) -> void:
	if not _recorder.is_layout_supported():
		SafeErrorLog.report_error(LAYOUT_ERROR % Engine.get_version_info()["string"])
		return
	tree.node_added.connect(_on_node_added)
	# The engine frees objects between the phases of a frame, which changes the next free slots.
	tree.physics_frame.connect(_collect_timers)
	tree.process_frame.connect(_collect_timers)
	_add_marker.call_deferred(tree.root, Node.INTERNAL_MODE_FRONT)
	for node in tree.root.find_children("", "Node", true, false):
		_watch_node(node)


## Attributes to [param branch] the timers that are created while its nodes are processed.
func watch_branch(branch: Node) -> void:
	if branch.get_instance_id() in _branch_ids:
		return
	_branch_ids[branch.get_instance_id()] = true
	_get_end_marker(branch)
	var parent := branch.get_parent()
	if branch.get_index() == 0:
		_add_marker(parent, Node.INTERNAL_MODE_FRONT).next_branch = branch
	else:
		_get_end_marker(parent.get_child(branch.get_index() - 1)).next_branch = branch


## Returns the unfinished timers and tweens of a node, or with 0 those whose owner is unknown.
func get_timers(owner_id: int) -> Array:
	if owner_id not in _timers_by_owner:
		return []
	_timers_by_owner[owner_id] = _timers_by_owner[owner_id].filter(_is_unfinished)
	return _timers_by_owner[owner_id]


func run_callable(callable: Callable, owner_id: int, is_reset: bool) -> void:
	push_owner(owner_id)
	_is_in_reset = is_reset
	callable.call()
	pop_owner(SafeObjectRecorder.Scan.ALWAYS if is_reset else SafeObjectRecorder.Scan.ADAPTIVE)
	_is_in_reset = false


func push_owner(owner_id: int) -> void:
	_collect_timers()
	_owner_stack.append(owner_id)
	_defer_owner()


func pop_owner(scan := SafeObjectRecorder.Scan.ADAPTIVE) -> void:
	_collect_timers(scan)
	_owner_stack.pop_back()
	_defer_owner()


## Adds the timers of [param branch] and the tweens that the recorder has missed, if any.
func add_missed_timers(branch: Node) -> void:
	for node in SafeSubtrees.list_nodes(branch):
		_add_connected_timers(node, 0)
	for tween in branch.get_tree().get_processed_tweens():
		_add_timer(tween, 0)


# Adds the timers that are connected to receiver, which is a node or a suspended function.
func _add_connected_timers(receiver: Object, creator_id: int) -> void:
	for connection in receiver.get_incoming_connections():
		if connection["signal"].get_object() is SceneTreeTimer:
			_add_timer(connection["signal"].get_object(), creator_id)
		elif creator_id != 0 and SafeFrameWait.is_frame_signal(connection["signal"]):
			var frame_wait := SafeFrameWait.new(connection["signal"], connection["callable"])
			frame_wait.resumed.connect(run_callable.bind(creator_id, _is_in_reset))
			if not _is_in_reset:
				_register_timer(frame_wait, creator_id)


func _on_node_added(node: Node) -> void:
	# This keeps the many objects of an instantiated scene out of the next scan.
	_collect_timers(SafeObjectRecorder.Scan.NEVER)
	_watch_node(node)


func _watch_node(node: Node) -> void:
	var on_ready := _on_node_ready.bind(node.get_instance_id())
	if node.get_script() and not node.ready.is_connected(on_ready):
		node.ready.connect(on_ready, CONNECT_ONE_SHOT)
	if node.has_signal(&"body_entered"):
		_watch_contact_signals.call_deferred(node.get_instance_id())


func _on_node_ready(node_id: int) -> void:
	if _get_owner_id() == 0:
		_owner_stack.append(node_id)
		pop_owner()


func _watch_contact_signals(node_id: int) -> void:
	var node := instance_from_id(node_id)
	var before := _on_contact.bind(node_id)
	for signal_name in CONTACT_SIGNALS if node else []:
		if node.has_signal(signal_name) and node.has_connections(signal_name):
			if not node.is_connected(signal_name, before):
				var after := pop_owner.unbind(1)
				SafeSignalBracket.bracket_handlers(Signal(node, signal_name), before, after)


# An Area that the agents share acts on behalf of the body that it reports.
func _on_contact(other: Node, node_id: int) -> void:
	var is_own := other == null or _find_branch(instance_from_id(node_id)) != null
	push_owner(node_id if is_own else other.get_instance_id())


func _on_marker_reached(branch_id: int) -> void:
	_collect_timers()
	_owner_stack.clear()
	if branch_id:
		_owner_stack.append(branch_id)
	_set_deferred_owner.call_deferred(branch_id)


# Deferred calls run in order, so each runs after the owner that was current when it was queued.
func _defer_owner() -> void:
	_set_deferred_owner.call_deferred(_owner_stack[-1] if _owner_stack else 0)


func _set_deferred_owner(owner_id: int) -> void:
	_collect_timers()
	_deferred_owner_id = owner_id


func _get_owner_id() -> int:
	return _owner_stack[-1] if _owner_stack else _deferred_owner_id


func _collect_timers(scan := SafeObjectRecorder.Scan.ADAPTIVE) -> void:
	if not _recorder.end_interval():
		return
	var owner_id := _get_owner_id()
	if owner_id not in _created_ids:
		_remove_freed_owners()
		_created_ids[owner_id] = []
	# Without an owner, the interval includes the engine's and the addon's many objects.
	if owner_id == 0:
		scan = SafeObjectRecorder.Scan.NEVER
		_created_ids[0].clear()
	var instance_ids := _recorder.take_instance_ids(_created_ids[owner_id], scan)
	for instance_id in instance_ids:
		var object := instance_from_id(instance_id)
		if object is SceneTreeTimer or object is Tween:
			_add_timer(object, owner_id)
		elif object and object.is_class("GDScriptFunctionState"):
			_add_connected_timers(object, owner_id)
	if instance_ids:
		_recorder.begin_interval()


func _add_timer(timer: RefCounted, creator_id: int) -> void:
	if timer.has_meta(TRACKED_META) or not _is_unfinished(timer):
		return
	var end_signal: Signal = timer.finished if timer is Tween else timer.timeout
	var connections := end_signal.get_connections()
	var owner_id := creator_id
	if timer is SceneTreeTimer and connections.size() == 1:
		var receiver := instance_from_id(connections[0]["callable"].get_object_id()) as Node
		if receiver and (creator_id == 0 or _find_branch(receiver)):
			owner_id = receiver.get_instance_id()
	timer.set_meta(TRACKED_META, true)
	var before := push_owner.bind(_resolve_owner_id(owner_id))
	SafeSignalBracket.bracket_handlers(end_signal, before, pop_owner)
	_register_timer(timer, owner_id)


func _register_timer(timer: RefCounted, node_id: int) -> void:
	var owner_id := _resolve_owner_id(node_id)
	_timers_by_owner[owner_id] = get_timers(owner_id) + [timer]
	timer_found.emit(timer, owner_id)


# A timer can outlive its node, such as a projectile, so its owner is the node's branch, if any.
func _resolve_owner_id(node_id: int) -> int:
	var branch := _find_branch(instance_from_id(node_id))
	return branch.get_instance_id() if branch else node_id


# Short-lived nodes, such as projectiles, are owners too.
func _remove_freed_owners() -> void:
	if _created_ids.size() < 2 * Performance.get_monitor(Performance.OBJECT_NODE_COUNT):
		return
	for table: Dictionary in [_created_ids, _timers_by_owner]:
		for owner_id: int in table.keys():
			if owner_id != 0 and not is_instance_id_valid(owner_id):
				table.erase(owner_id)


func _find_branch(node: Node) -> Node:
	while node and node.get_instance_id() not in _branch_ids:
		node = node.get_parent()
	return node


func _get_end_marker(host: Node) -> SafeBranchMarker:
	for child in host.get_children(true):
		if child.has_meta(END_MARKER_META):
			return child
	var marker := _add_marker(host, Node.INTERNAL_MODE_BACK)
	marker.set_meta(END_MARKER_META, true)
	return marker


func _add_marker(host: Node, mode: Node.InternalMode) -> SafeBranchMarker:
	var marker := SafeBranchMarker.new()
	marker.reached.connect(_on_marker_reached)
	host.add_child(marker, false, mode)
	return marker


static func _is_unfinished(timer: RefCounted) -> bool:
	if timer is SafeFrameWait:
		return not timer.is_finished
	return timer.is_valid() if timer is Tween else timer.time_left > 0.0
