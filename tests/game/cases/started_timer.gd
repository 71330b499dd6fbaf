extends "mover.gd"
## Starts one burn of 10 ticks in each episode of 21 ticks. The burn outlasts the episode.
##
## --trigger selects the caller: "area", "shared_area", "set_action", or "tree_signal", which has no
## owner. With --unrelated, that caller starts a clock that changes nothing in the arena.

const Burner := preload("burner.gd")

var _burner := Burner.new()
var _trigger := SafeArgs.text("trigger")
var _tick := 0


func _ready() -> void:
	super()
	controller.reset_after = 21
	_burner.clock = SafeArgs.text("clock")
	_burner.burn_ticks = 10
	_burner.charged.connect(controller.add_cost.bind("burn", 1.0))
	add_child(_burner)
	get_tree().physics_frame.connect(_on_physics_frame)
	if _trigger.ends_with("area"):
		var area := add_node("Area", self, 1.67)
		add_box(area, 0.2)
		area.body_entered.connect(_burner.start_burn.unbind(1))
		if _trigger == "shared_area":
			area.reparent(get_parent())


func _physics_process(delta: float) -> void:
	super(delta)
	_tick += 1


func apply_action() -> void:
	if _trigger == "set_action" and _tick == 16:
		_burner.start_burn()


func reset_world() -> void:
	super()
	_tick = 0


func _on_physics_frame() -> void:
	if _trigger != "tree_signal" or _tick != 16:
		return
	if SafeArgs.has("unrelated"):
		get_tree().create_tween().tween_interval(0.2)
		await get_tree().create_timer(0.2).timeout
	else:
		_burner.start_burn()
