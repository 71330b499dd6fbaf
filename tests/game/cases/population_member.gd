extends SafeAIController2D
## An agent of population.gd. It observes its serial number, and earns at random on each tick.

var population: Node
var is_removal_pending := false

var _serial_number := 0
var _account := {}
var _exit_tick := 0


func _init() -> void:
	reset_after = 25
	decides_on_request = randf() < SafeArgs.number("on_request", 0.0)


func _exit_tree() -> void:
	_exit_tick = Engine.get_physics_frames()


func _physics_process(_delta: float) -> void:
	var amount := float(randi_range(0, 3))
	reward += amount + 1.0
	add_cost("script", amount)
	_account["reward"] += amount + 1.0
	_account["script"] += amount
	_account["zone"] += 1.0
	if decides_on_request and randf() < 0.3:
		request_decision()


func open_account(serial_number: int) -> void:
	_serial_number = serial_number
	_account = {"reward": 0.0, "script": 0.0, "zone": 0.0}
	population.ledger[serial_number] = _account


## An agent that returns to the tree within a tick has only been reparented.
func is_reusable() -> bool:
	return Engine.get_physics_frames() > _exit_tick + 1


func start_population() -> void:
	population.start()


func get_ledger() -> Dictionary:
	return population.ledger


func get_obs() -> Dictionary:
	return {"obs": [_serial_number]}


func get_info() -> Dictionary:
	return {"serial_number": _serial_number}


func get_action_space() -> Dictionary:
	return {"echo": {"size": 1, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	assert(roundi(1000.0 * action["echo"][0]) == _serial_number)
	reset()


func reset() -> void:
	if is_removal_pending:
		get_parent().queue_free()
