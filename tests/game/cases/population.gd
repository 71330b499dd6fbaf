extends Node2D
## Spawns and removes agents at random, inside one hazard zone, and keeps a ledger of what each
## earns. The agent with serial number 0 is never removed. --max_count limits the live agents, and
## spawning stops after --ticks. --on_request is the share of agents that request decisions.

enum Removal { QUEUE_FREE, FREE, POOL, IDLE_FREE, DONE_AND_FREE, FREE_IN_RESET, FREE_IN_ACTION }

const Member := preload("population_member.gd")

## By serial number, the totals of reward, "zone" and "script".
var ledger := {}

var _members: Array[Member] = []
var _pool: Array[Member] = []
var _remaining_ticks := 0
var _rate := SafeArgs.number("rate", 0.1)


func _ready() -> void:
	# The members run first, so that the tick of a removal is in the ledger.
	process_physics_priority = 1
	position.y = 1000.0 * get_meta("index")
	var zone := SafeHazardZone2D.new()
	zone.cost_name = &"zone"
	_add_shape(zone, 100.0)
	add_child(zone)
	_spawn_member()
	if SafeArgs.has("declares_policy"):
		$"../SafeSync".spawned_policies = [SafeArgs.text("spawned_policy")]
		start()


func _exit_tree() -> void:
	for member in _pool:
		member.get_parent().free()


func _physics_process(_delta: float) -> void:
	if _remaining_ticks == 0:
		return
	_remaining_ticks -= 1
	for member: Member in _members.slice(1):
		if _remaining_ticks == 0 or randf() < _rate:
			_remove_member(member, Removal.values().pick_random())
		elif randf() < _rate:
			member.done = true
	_spawn_at_random()


func _process(_delta: float) -> void:
	_spawn_at_random()


## Starts the ledger and the spawning. The trainer calls it through the first agent.
func start() -> void:
	_remaining_ticks = SafeArgs.integer("ticks", 200)
	_members[0].open_account(0)


func _spawn_at_random() -> void:
	var has_room := _members.size() < SafeArgs.integer("max_count", 4)
	if _remaining_ticks > 0 and has_room and randf() < 2.0 * _rate:
		_spawn_member()


func _spawn_member() -> void:
	var member: Member = _pool.pop_back() if _pool and _pool[-1].is_reusable() else null
	if member == null:
		var body := CharacterBody2D.new()
		_add_shape(body, 1.0)
		member = Member.new()
		member.population = self
		if ledger and SafeArgs.has("spawned_policy"):
			member.policy_name = SafeArgs.text("spawned_policy")
		body.add_child(member)
	member.open_account(ledger.size())
	_members.append(member)
	add_child(member.get_parent())


func _remove_member(member: Member, removal: Removal) -> void:
	_members.erase(member)
	var body := member.get_parent()
	match removal:
		Removal.QUEUE_FREE:
			body.queue_free()
		Removal.FREE:
			body.free()
		Removal.POOL:
			remove_child(body)
			_pool.append(member)
		Removal.IDLE_FREE:
			get_tree().process_frame.connect(body.queue_free, CONNECT_ONE_SHOT)
		Removal.DONE_AND_FREE:
			member.done = true
			body.queue_free()
		Removal.FREE_IN_RESET:
			member.done = true
			member.is_removal_pending = true
		Removal.FREE_IN_ACTION:
			member.is_removal_pending = true


func _add_shape(parent: Node, radius: float) -> void:
	var collision_shape := CollisionShape2D.new()
	collision_shape.shape = CircleShape2D.new()
	collision_shape.shape.radius = radius
	parent.add_child(collision_shape)
