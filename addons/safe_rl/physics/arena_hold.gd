extends RefCounted
## Holds one subtree still between two episodes, while the rest of the scene runs.
##
## Its nodes stop processing, but stay in the physics space, so that Areas still report overlaps.
## Each moving rigid body's state is restored after each tick.

const SafeBodies := preload("bodies.gd")
const SafeBranchMarker := preload("branch_marker.gd")
const SafeSubtrees := preload("subtrees.gd")

## The 2D and 3D servers use the same values for these constants.
const BODY_STATES: Array[int] = [
	PhysicsServer3D.BODY_STATE_TRANSFORM,
	PhysicsServer3D.BODY_STATE_LINEAR_VELOCITY,
	PhysicsServer3D.BODY_STATE_ANGULAR_VELOCITY,
]

var is_active := false

# The keys are untyped, because the game may free a node while it is held.
var _process_modes := {}
var _disable_modes := {}
var _body_states := {}


static func get_server(body: Node) -> Object:
	return Engine.get_singleton("PhysicsServer2D" if body is Node2D else "PhysicsServer3D")


## Call on each tick, so that it also holds the nodes added since. With [param is_after_reset], a
## body that has [code]_integrate_forces[/code] is not restored, because it may be resetting itself.
func hold_nodes(branch: Node, is_after_reset: bool) -> void:
	is_active = true
	for node in SafeSubtrees.list_nodes_of(branch, "CollisionObject"):
		if node not in _disable_modes:
			_keep_in_space(node, is_after_reset)
	for node in SafeSubtrees.list_nodes(branch):
		var mode := node.process_mode
		var is_inherited := mode == Node.PROCESS_MODE_INHERIT and node != branch
		if not is_inherited and mode != Node.PROCESS_MODE_DISABLED and node is not SafeBranchMarker:
			_process_modes[node] = mode
			node.process_mode = Node.PROCESS_MODE_DISABLED


## Undoes the last physics step for the held rigid bodies. Call at the start of each tick.
func restore_bodies() -> void:
	for body: Variant in _body_states:
		if is_instance_valid(body):
			var states: Array = _body_states[body]
			body.global_transform = states[0]
			body.force_update_transform()
			get_server(body).body_set_state(body.get_rid(), BODY_STATES[0], states[0])
			body.linear_velocity = states[1]
			body.angular_velocity = states[2]


func release_nodes() -> void:
	for node: Variant in _process_modes:
		if is_instance_valid(node) and node.process_mode == Node.PROCESS_MODE_DISABLED:
			node.process_mode = _process_modes[node]
	for node: Variant in _disable_modes:
		if is_instance_valid(node):
			node.disable_mode = _disable_modes[node]
	_process_modes.clear()
	_disable_modes.clear()
	_body_states.clear()
	is_active = false


func _keep_in_space(node: Node, is_after_reset: bool) -> void:
	if _is_disabled_by_game(node):
		return
	_disable_modes[node] = node.disable_mode
	node.disable_mode = CollisionObject3D.DISABLE_MODE_KEEP_ACTIVE
	if not SafeBodies.is_rigid(node) or node.freeze or node.sleeping:
		return
	if not (is_after_reset and node.has_method("_integrate_forces")):
		var read_state := func(state: int) -> Variant:
			return get_server(node).body_get_state(node.get_rid(), state)
		_body_states[node] = BODY_STATES.map(read_state)


func _is_disabled_by_game(node: Node) -> bool:
	while node and node.process_mode == Node.PROCESS_MODE_INHERIT:
		node = node.get_parent()
	return node and node.process_mode == Node.PROCESS_MODE_DISABLED and node not in _process_modes
