extends SafeAIController2D
## Is charged 1 per second of game time, in episodes of 60 ticks. It sets --tick_rate and
## --time_scale in _ready(), and with --in_reset on each reset too.


func _ready() -> void:
	reset_after = 60
	_configure_engine()


func _physics_process(delta: float) -> void:
	add_cost("seconds", delta)


func get_obs() -> Dictionary:
	return {"obs": [0.0]}


func get_action_space() -> Dictionary:
	return {"push": {"size": 1, "action_type": "continuous"}}


func set_action(_action: Dictionary) -> void:
	pass


func reset() -> void:
	if SafeArgs.has("in_reset"):
		_configure_engine()


func _configure_engine() -> void:
	Engine.physics_ticks_per_second = SafeArgs.integer("tick_rate", 60)
	Engine.time_scale = SafeArgs.number("time_scale", 1.0)
