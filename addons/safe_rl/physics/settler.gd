extends RefCounted
## Propagates one arena's reset to the physics server, without stepping it.
##
## The arena is the agent's branch, and the collision objects that it shares with other agents.

const SafeAreaOverlaps := preload("area_overlaps.gd")
const SafeArenaHold := preload("arena_hold.gd")
const SafeSubtrees := preload("subtrees.gd")

const CAST_UPDATE_METHODS: Dictionary[String, String] = {
	"RayCast": "force_raycast_update",
	"ShapeCast": "force_shapecast_update",
}
const STATE_PROPERTIES: Array[StringName] = [&"transform", &"linear_velocity", &"disabled"]

var _branch: Node
var _shared_roots: Array[Node]
var _transforms := {}


## [param shared_roots] are the subtrees outside [param branch] that contain no agent.
func _init(branch: Node, shared_roots: Array[Node]) -> void:
	_branch = branch
	_shared_roots = shared_roots


## Updates the ray casts and shape casts under [param branch], which have not run since its reset.
static func update_casts(branch: Node) -> void:
	for type in CAST_UPDATE_METHODS:
		for cast in SafeSubtrees.list_nodes_of(branch, type):
			if cast.enabled:
				cast.call(CAST_UPDATE_METHODS[type])


## Returns a hash of the nodes under [param branch], with their [constant STATE_PROPERTIES].
static func hash_state(branch: Node) -> int:
	var state := [SafeSubtrees.hash_instance_ids(branch)]
	for property in STATE_PROPERTIES:
		for node in SafeSubtrees.list_nodes_with(branch, property):
			state.append(node.get(property))
	return hash(state)


## Call before the reset. A RigidBody2D sends a new position to the server only if its global
## transform has been read.
func record_transforms() -> void:
	for object in _find_collision_objects():
		_transforms[object] = object.global_transform


## Call after the reset. Moves each object that the reset moved to its new pose in the server.
func teleport_objects() -> void:
	for object in _find_collision_objects():
		if _transforms.get(object) == object.global_transform:
			continue
		object.force_update_transform()
		if object is PhysicsBody2D or object is PhysicsBody3D:
			_teleport_kinematic_body(object)


## Whether a script is about to receive an Area's signal about this arena.
func has_pending_signal() -> bool:
	var is_pending := func(area: Node) -> bool:
		return SafeAreaOverlaps.has_listener(area) and SafeAreaOverlaps.is_stale(area, _branch)
	return _find_areas().any(is_pending)


func has_force_integrator() -> bool:
	for body in _find_nodes("RigidBody"):
		if body.has_method(&"_integrate_forces"):
			return true
	return false


## Whether an observation would differ once the physics server has stepped.
func needs_physics_step() -> bool:
	for node in SafeSubtrees.list_nodes(_branch):
		if node.is_queued_for_deletion():
			return true
	for body in _find_nodes("AnimatableBody"):
		if body.sync_to_physics:
			return true
	# A hazard zone is measured by queries, so its overlaps matter only if a script listens.
	var is_stale := func(area: Node) -> bool:
		var is_read := "cost_name" not in area or SafeAreaOverlaps.has_listener(area)
		return is_read and SafeAreaOverlaps.is_stale(area, _branch)
	return has_force_integrator() or _find_areas().any(is_stale)


# A kinematic body would otherwise stay at its old pose for a tick, and then sweep to the new one.
static func _teleport_kinematic_body(body: Node) -> void:
	var server := SafeArenaHold.get_server(body)
	var rid: RID = body.get_rid()
	if server.body_get_mode(rid) != PhysicsServer3D.BODY_MODE_KINEMATIC:
		return
	for mode in [PhysicsServer3D.BODY_MODE_STATIC, PhysicsServer3D.BODY_MODE_KINEMATIC]:
		server.body_set_mode(rid, mode)
		server.body_set_state(rid, PhysicsServer3D.BODY_STATE_TRANSFORM, body.global_transform)


func _find_areas() -> Array[Node]:
	return _find_nodes("Area").filter(func(area: Node) -> bool: return area.monitoring)


func _find_collision_objects() -> Array[Node]:
	return _find_nodes("CollisionObject")


func _find_nodes(type: String) -> Array[Node]:
	var nodes: Array[Node] = []
	for root: Variant in [_branch] + _shared_roots:
		# The game may have removed a shared root since the episode ended.
		if is_instance_valid(root) and root.is_inside_tree():
			nodes.append_array(SafeSubtrees.list_nodes_of(root, type))
	return nodes
