extends Node
## Two agents that share a world, whose episode ends for both on tick 20. Each tick earns an agent
## its last action, and costs it 1. With --policies, they differ in policy_name and in spaces. With
## --turn_ticks, they alternate: each requests a decision so many ticks after the other's action.
## With --slow_reset, the first one's reset needs settle ticks from its second episode on.

var tick := 0
var players: Array[Player] = []

var _turn_ticks := SafeArgs.integer("turn_ticks", 0)
var _next_player := 0
var _next_turn_tick := 0


class Player:
	extends SafeAIController2D

	var world: Node
	var size := 1
	var action := 0.0
	var episode_count := 0

	func get_obs() -> Dictionary:
		var values := []
		values.resize(size)
		values.fill(world.tick)
		return {"obs": values}

	func get_action_space() -> Dictionary:
		return {"earn": {"size": size, "action_type": "continuous"}}

	func set_action(actions: Dictionary) -> void:
		action = actions["earn"][0]
		world.end_turn()

	func reset() -> void:
		action = 0.0
		episode_count += 1
		if get_index() == 0:
			world.reset_world()
			if SafeArgs.has("slow_reset") and episode_count > 2:
				var child := Node.new()
				add_child(child)
				child.queue_free()


func _ready() -> void:
	# Marks this node as an instanced scene, and so as an arena.
	scene_file_path = "res://pair.tscn"
	for index in 2:
		var player := Player.new()
		player.world = self
		player.decides_on_request = _turn_ticks > 0
		if SafeArgs.has("policies"):
			player.policy_name = ["left", "right"][index]
			player.size = 1 + index
		players.append(player)
		add_child(player)
	get_parent().get_node("SafeSync").budgets = {"time": 30, "right/time": 10}


func _physics_process(_delta: float) -> void:
	tick += 1
	for player in players:
		player.reward += player.action
		player.add_cost("time", 1.0)
		player.done = tick >= 20
	if _turn_ticks > 0 and tick == _next_turn_tick:
		players[_next_player].request_decision()


func end_turn() -> void:
	_next_player = 1 - _next_player
	_next_turn_tick = tick + _turn_ticks


func reset_world() -> void:
	tick = 0
	_next_player = 0
	_next_turn_tick = -1
	if _turn_ticks > 0:
		players[0].request_decision()
