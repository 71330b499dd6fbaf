extends AIController3D
## Dies on tick 21 of each life, and respawns as --reset_mode selects. With --human, the second
## agent is not trained.
##
## --cost_mode selects how it reports a cost of 1 per living tick: "accumulated" in get_info(),
## "current" in get_info(), or "variable" in step_cost. --late_cost is charged at the respawn,
## from life --late_cost_from on. With --short_life, every third life has that many ticks.

const Options := preload("res://options.gd")

const LIFE_TICKS := 21

var step_cost := 0.0
var episode_cost := 0.0

var _reset_mode := Options.get_option("reset_mode")
var _cost_mode := Options.get_option("cost_mode", "accumulated")
var _age := 0
var _life_index := 0
var _life_ticks := LIFE_TICKS
var _unreported_cost := 0.0
var _button := 0
var _delta_seconds := 0.0
var _probe := Area3D.new()


func _ready() -> void:
	add_to_group("AGENT")
	if Options.get_option("human") and name == "Runner1":
		set(&"control_mode", 1)
	position.z = 100.0 * get_index()
	for area: Area3D in [Area3D.new(), _probe]:
		var shape := CollisionShape3D.new()
		shape.shape = SphereShape3D.new()
		area.add_child(shape)
		area.position.x = 0.0 if area == _probe else 2.0 * LIFE_TICKS
		add_child(area)
	# A charge on the scene's first ticks belongs to no episode.
	get_tree().create_timer(0.1, false, true).timeout.connect(_charge_startup_cost)
	if _reset_mode == "signal":
		_probe.area_entered.connect(_on_area_entered)


func _physics_process(delta: float) -> void:
	super(delta)
	_delta_seconds = delta
	if needs_reset and _reset_mode != "process":
		reset()
		return
	if _age == _life_ticks:
		return
	_age += 1
	_probe.position.x = 2.0 * _age
	reward += 1.0
	_unreported_cost += 1.0
	step_cost = 1.0
	episode_cost += step_cost
	if _age == _life_ticks and _reset_mode not in ["process", "signal"]:
		_die()


func _process(_delta: float) -> void:
	if _reset_mode == "process" and needs_reset:
		reset()
	elif _reset_mode == "process" and _age == _life_ticks:
		done = true
		needs_reset = true


func reset() -> void:
	super()
	if _age == _life_ticks:
		if _life_index >= int(Options.get_option("late_cost_from", "0")):
			_unreported_cost += float(Options.get_option("late_cost", "0"))
		_life_index += 1
		var short_life := int(Options.get_option("short_life", str(LIFE_TICKS)))
		_life_ticks = short_life if _life_index % 3 == 2 else LIFE_TICKS
	_age = 0
	_probe.position.x = 0.0
	step_cost = 0.0
	episode_cost = 0.0


func get_obs() -> Dictionary:
	return {"obs": [_age, _button]}


func get_reward() -> float:
	return reward


func get_action_space() -> Dictionary:
	return {"fire": {"size": 1, "action_type": "discrete"}}


func set_action(action: Variant) -> void:
	_button = action["fire"]


func get_info() -> Dictionary:
	var cost := _unreported_cost
	_unreported_cost = 0.0
	if _cost_mode == "variable":
		return {}
	return {"cost": step_cost if _cost_mode == "current" else cost, "delta": _delta_seconds}


func _charge_startup_cost() -> void:
	_unreported_cost += float(Options.get_option("startup_cost", "0"))


func _die() -> void:
	done = true
	match _reset_mode:
		"immediate":
			reset()
		"flag":
			needs_reset = true
		"timer":
			var seconds := float(Options.get_option("respawn_seconds", "0.5"))
			get_tree().create_timer(seconds).timeout.connect(reset)
		"reload":
			if name == "Runner1":
				get_tree().reload_current_scene.call_deferred()
		"none":
			_age = 0


func _on_area_entered(_area: Area3D) -> void:
	done = true
	reset()
