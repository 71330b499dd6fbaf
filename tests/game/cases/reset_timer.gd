extends SafeAIController2D
## Is charged 1 per tick until a timer that reset() starts has run for 10 ticks. --clock selects
## how it is started.

const SECONDS := 9.5 / 60.0

var _is_burning := false
var _resource := Resource.new()
var _reset_count := 0
var _timer := Timer.new()


func _ready() -> void:
	reset_after = 21 + get_meta("index")
	get_node("../SafeSync").settle_ticks = SafeArgs.integer("settle_ticks", -1)
	_timer.one_shot = true
	_timer.timeout.connect(_stop_burn)
	add_child(_timer)


func _physics_process(_delta: float) -> void:
	add_cost("burn", float(_is_burning))


func get_obs() -> Dictionary:
	return {"obs": [0.0]}


func get_action_space() -> Dictionary:
	return {"push": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	pass


func reset() -> void:
	_is_burning = true
	_reset_count += 1
	match SafeArgs.text("clock"):
		"await":
			_await_timer()
		"deferred":
			_await_timer.call_deferred()
		"after_free":
			_resource = Resource.new()
			_await_timer()
		"after_temporaries":
			# The first resets create only temporary objects, and time the burn with a Timer node.
			_resource = Resource.new()
			RandomNumberGenerator.new().randomize()
			if _reset_count < 3:
				_timer.start(SECONDS)
			else:
				_await_timer()
		"tween":
			get_tree().create_tween().tween_callback(_stop_burn).set_delay(SECONDS)


func _await_timer() -> void:
	await get_tree().create_timer(SECONDS).timeout
	_stop_burn()


func _stop_burn() -> void:
	_is_burning = false
