extends "mover.gd"
## An arena that is built from one entry of the JSON file --scenes. With [member ledger] set, it
## plays one episode with no controller, and writes its costs there.

const Burner := preload("burner.gd")

const GRAVITY := 9.8

var scene: Dictionary
var ledger: Variant
var episode_index := -1
var is_done := false

var _tick := 0
var _is_burning := false
var _area: Node
var _platform: Node
var _timer := Timer.new()


static func load_scenes() -> Array:
	return JSON.parse_string(FileAccess.get_file_as_string(SafeArgs.text("scenes")))


static func create_burner(settings: Dictionary) -> Burner:
	var burner := Burner.new()
	for property: String in settings:
		burner.set(property, settings[property])
	return burner


func _ready() -> void:
	if scene.is_empty():
		var scenes := load_scenes()
		scene = scenes[get_meta("index") % scenes.size()]
	var is_rigid: bool = scene["motion"] in ["rigid", "sleeping"]
	body = add_node("RigidBody" if is_rigid else "CharacterBody", self, 0.0)
	add_box(body, 0.24)
	if scene["motion"] == "rigid":
		body.gravity_scale = 0.0
		body.linear_damp_mode = RigidBody3D.DAMP_MODE_REPLACE
	elif scene["motion"] != "character":
		_add_platform()
	if scene["area_x"] > 0.0:
		_add_area()
	_timer.one_shot = true
	_timer.timeout.connect(_stop_burn)
	add_child(_timer)
	# A signal of the tree is not part of the arena, like a script that charges every agent.
	get_tree().physics_frame.connect(_charge.bind("polled"))
	if ledger == null:
		add_controller()
		controller.reset_after = scene["ticks"] if scene["ending"] == "time_limit" else 0
		_add_burner()
	else:
		_restore_state()


func _physics_process(delta: float) -> void:
	_tick += 1
	_move_bodies(delta)
	if _tick == 1:
		_start_burn()
	_charge("ticks")
	if _is_burning:
		_charge("burn")
	if to_units(body.position.x) > 0.507:
		_charge("hazard")
	if _area and _area.overlaps_body(body):
		_charge("overlap")
	if scene["motion"] == "sleeping":
		is_done = body.sleeping
	else:
		is_done = _tick == scene["ticks"] + (episode_index if scene["ending"] == "done" else 0)
	if controller and scene["ending"] == "done":
		controller.done = is_done


func reset_world() -> void:
	if _tick > 0:
		_charge("reset")
		episode_index += 1
	episode_index = maxi(episode_index, 0)
	if scene["is_reset_deferred"]:
		_restore_state.call_deferred()
	else:
		_restore_state()


func _restore_state() -> void:
	_tick = 0
	body.position = to_lane_position(0.0)
	body.rotation *= 0.0
	if _platform:
		_platform.position = to_lane_position(0.0) + _to_up_vector(-2.121)
	if scene["motion"] == "sleeping":
		body.position += _to_up_vector(scene["speed"] * 0.1)
		body.sleeping = false
	if scene["motion"] in ["rigid", "sleeping"]:
		body.linear_velocity = to_x_vector(scene["speed"] if scene["motion"] == "rigid" else 0.0)


func _move_bodies(delta: float) -> void:
	if scene["motion"] == "character":
		body.move_and_collide(to_x_vector(scene["speed"] * delta))
	elif scene["motion"] == "platform":
		var x: float = scene["speed"] * delta * maxi(0, _tick - 5)
		_platform.position = to_lane_position(x) + _to_up_vector(-2.121)
		body.velocity = _to_up_vector(-GRAVITY * delta)
		body.move_and_slide()


func _start_burn() -> void:
	var seconds: float = (scene["burn_ticks"] - 0.5) / 60.0
	_is_burning = true
	match scene["clock"]:
		"tree_timer":
			get_tree().create_timer(seconds).timeout.connect(_stop_burn)
		"timer_node":
			_timer.start(seconds)
		"tween":
			create_tween().tween_callback(_stop_burn).set_delay(seconds)


func _stop_burn() -> void:
	_is_burning = false


func _charge(cost_name: String) -> void:
	if controller:
		controller.add_cost(cost_name, 1.0)
	elif cost_name != "polled" or not is_done:
		ledger[cost_name] = ledger.get(cost_name, 0.0) + 1.0


func _add_burner() -> void:
	var burner := create_burner(scene["burner"])
	burner.charged.connect(_charge.bind("burner"))
	add_child(burner)
	var on_episode_ended := func(ended_controller: Node) -> void:
		if ended_controller == controller:
			burner.on_episode_ended()
	get_node("../SafeSync").episode_ended.connect(on_episode_ended)


func _add_platform() -> void:
	var type := "AnimatableBody" if scene["motion"] == "platform" else "StaticBody"
	_platform = ClassDB.instantiate(type + ("2D" if is_2d else "3D"))
	_platform.position = to_lane_position(0.0) + _to_up_vector(-2.121)
	add_box(_platform, 4.0)
	add_child(_platform)


func _add_area() -> void:
	_area = add_node("Area", self, scene["area_x"])
	add_box(_area, 0.2)
	_area.body_entered.connect(_on_body_entered)


func _on_body_entered(other: Node) -> void:
	if other == body:
		_charge("entered")


func _to_up_vector(height: float) -> Variant:
	return Vector2(0.0, -100.0 * height) if is_2d else Vector3(0.0, height, 0.0)
