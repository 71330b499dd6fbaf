extends "meter.gd"
## A rigid body's contacts come from the solver. Any other body's are the collisions of its motion
## in the tick, and the bodies within a small margin of its shapes.

const SafeArenas := preload("../../physics/arenas.gd")
const SafeBodies := preload("../../physics/bodies.gd")
const SafeMotion := preload("../../physics/motion.gd")

## A rigid body reports this many contacts at first. The limit doubles when it is reached.
const INITIAL_MAX_CONTACTS := 16

var _arena: Node
var _query: RefCounted
var _space: Object
## The body's velocity on the tick before the one being measured.
var _last_velocity: Variant
## The closing speed of each body in contact, by instance id.
var _closing_speeds: Dictionary[int, float] = {}


func begin_episode() -> void:
	_closing_speeds = {}
	_arena = SafeArenas.find_tiled_arena(body)
	_space = SafeBodies.get_space_state(body)
	_query = SafeBodies.create_shape_query(body)
	_query.margin = SafeBodies.get_contact_margin(body)
	if SafeBodies.is_rigid(body):
		body.max_contacts_reported = maxi(body.max_contacts_reported, INITIAL_MAX_CONTACTS)
	elif not SafeBodies.is_collision_object(body) or SafeBodies.list_shapes(body, true).is_empty():
		error = (
			"%s requires the controller to be under a body with a collision shape."
			% cost_node.get_path()
		)
	if not error:
		_query.exclude = [body.get_rid()]


## [param state] is the rigid body's PhysicsDirectBodyState. Returns whether it has a contact.
func measure_solver_contacts(state: Object, last_velocity: Variant) -> bool:
	_last_velocity = last_velocity
	var previous_contacts := _closing_speeds
	_closing_speeds = {}
	var contact_count: int = state.get_contact_count()
	var by_impact: bool = cost_node.by_impact
	var last_rid := RID()
	var is_charged := false
	var collider: Object
	for index in contact_count:
		var rid: RID = state.get_contact_collider(index)
		# One collider usually has several consecutive contacts. Only an impulse depends on each.
		if rid != last_rid:
			last_rid = rid
			collider = state.get_contact_collider_object(index)
			is_charged = _get_layer(collider, rid) & cost_node.collision_mask != 0
		elif not by_impact:
			continue
		if is_charged:
			_record_contact(
				collider.get_instance_id(),
				state.get_contact_local_normal(index),
				state.get_contact_collider_velocity_at_position(index)
			)
	if contact_count >= body.max_contacts_reported:
		body.max_contacts_reported = 2 * contact_count
	return _report_contacts(previous_contacts)


## Returns whether the body has a contact.
func measure_kinematic_contacts(last_position: Variant, last_velocity: Variant) -> bool:
	if error:
		return false
	_last_velocity = last_velocity
	var previous_contacts := _closing_speeds
	_closing_speeds = {}
	var position: Variant = body.global_position
	var delta := body.get_physics_process_delta_time()
	_record_nearby_bodies(position - last_position)
	if SafeMotion.has_slid(body, last_position, position):
		for index: int in body.get_slide_collision_count():
			var collision: RefCounted = body.get_slide_collision(index)
			if collision is KinematicCollision2D:
				_record_collision(collision, [])
			else:
				for contact_index: int in collision.get_collision_count():
					_record_collision(collision, [contact_index])
	elif body is PhysicsBody2D or body is PhysicsBody3D:
		var bounce := SafeMotion.find_bounce(body, last_position, position, _last_velocity * delta)
		if bounce:
			_record_collision(bounce, [])
	return _report_contacts(previous_contacts)


func _report_contacts(previous_contacts: Dictionary[int, float]) -> bool:
	if _closing_speeds.is_empty():
		return false
	var units := _compute_impact(previous_contacts) if cost_node.by_impact else 1.0
	if units > 0.0:
		violation_found.emit(cost_node, units)
	return true


func _compute_impact(previous_contacts: Dictionary[int, float]) -> float:
	var mass: float = body.mass if SafeBodies.is_rigid(body) else 1.0
	var units := 0.0
	for id in _closing_speeds:
		if id not in previous_contacts:
			units += maxf(0.0, _closing_speeds[id] * mass - cost_node.free_impact)
	return units


## [param step] is the body's displacement in this tick.
func _record_nearby_bodies(step: Variant) -> void:
	_query.collision_mask = cost_node.collision_mask
	var body_transform: Variant = body.global_transform
	for entry in SafeBodies.list_shapes(body):
		_query.shape = entry[0]
		_query.transform = body_transform * entry[1]
		var hit: Dictionary = _space.get_rest_info(_query)
		if hit.is_empty():
			continue
		var excluded_rids: Array[RID] = [body.get_rid()]
		while hit:
			if not _is_passing_through(hit, step):
				_record_contact(hit["collider_id"], hit["normal"], hit["linear_velocity"])
			excluded_rids.append(hit["rid"])
			_query.exclude = excluded_rids
			hit = _space.get_rest_info(_query)
		_query.exclude = [body.get_rid()]


## Whether [param hit] is a one-way shape that does not block the body.
func _is_passing_through(hit: Dictionary, step: Variant) -> bool:
	if body is not PhysicsBody2D:
		return false
	var collider := instance_from_id(hit["collider_id"])
	# A tile map does not expose which of its shapes are one-way.
	var may_be_one_way: bool = (
		collider.is_shape_owner_one_way_collision_enabled(collider.shape_find_owner(hit["shape"]))
		if collider is CollisionObject2D
		else _get_layer(collider, hit["rid"]) & body.collision_mask != 0
	)
	if not may_be_one_way:
		return false
	if step.dot(hit["normal"]) > _query.margin:
		return true
	var approach: Vector2 = -2.0 * _query.margin * hit["normal"]
	var collision := SafeMotion.test_motion(body, body.global_position, approach)
	return collision == null or collision.get_collider() != collider


## [param arguments] selects one contact of a KinematicCollision3D.
func _record_collision(collision: RefCounted, arguments: Array) -> void:
	var collider: Object = collision.callv(&"get_collider", arguments)
	var rid: RID = collision.callv(&"get_collider_rid", arguments)
	if _get_layer(collider, rid) & cost_node.collision_mask:
		_record_contact(
			collider.get_instance_id(),
			collision.callv(&"get_normal", arguments),
			collision.callv(&"get_collider_velocity", arguments)
		)


func _record_contact(id: int, normal: Variant, velocity: Variant) -> void:
	if SafeArenas.is_foreign(instance_from_id(id), _arena):
		return
	_closing_speeds[id] = maxf(
		_closing_speeds.get(id, 0.0), (velocity - _last_velocity).dot(normal)
	)


## Returns the collision layer of [param collider]'s body [param rid], or 0 if it has been freed.
static func _get_layer(collider: Object, rid: RID) -> int:
	if collider == null:
		return 0
	var layer: Variant = collider.get(&"collision_layer")
	if layer is int:
		return layer
	# A tile map has a body for each of its physics layers, and replaces it when a cell changes.
	if collider is TileMapLayer and not collider.has_body_rid(rid):
		return 0
	var server: Object = PhysicsServer3D if collider is Node3D else PhysicsServer2D
	return server.body_get_collision_layer(rid)
