extends RefCounted
## Multiplies the game's own tick rate and time scale by one factor, so each tick's delta is kept.

## The game's value of each scaled [Engine] property.
static var _game_values: Dictionary[StringName, float] = {}
## The values that were last assigned here. A property that differs has been set by the game.
static var _applied_values: Dictionary[StringName, float] = {}
static var _speed := 1.0


## The game's own physics ticks per second, without the speed factor.
static func get_tick_rate() -> int:
	return int(_get_game_value(&"physics_ticks_per_second"))


static func set_speed(speed: float) -> void:
	_speed = clampf(speed, 0.0, 1e4)
	_apply_speed()
	var process_frame: Signal = Engine.get_main_loop().process_frame
	if _speed != 1.0 and not process_frame.is_connected(_schedule_update):
		process_frame.connect(_schedule_update)


# The engine reads both properties as a frame starts. A deferred timeout is a frame's last callback,
# so it follows any assignment by the game.
static func _schedule_update() -> void:
	if _speed != 1.0:
		Engine.get_main_loop().create_timer(0.0).timeout.connect(_apply_speed, CONNECT_DEFERRED)


static func _apply_speed() -> void:
	var tick_rate := _get_game_value(&"physics_ticks_per_second")
	var scaled_tick_rate := maxi(1, roundi(tick_rate * _speed))
	var factor := scaled_tick_rate / tick_rate
	_apply_value(&"physics_ticks_per_second", scaled_tick_rate)
	_apply_value(&"time_scale", _get_game_value(&"time_scale") * factor)
	# The limit keeps the window rendering when the machine cannot sustain the requested speed.
	var max_steps := int(_get_game_value(&"max_physics_steps_per_frame"))
	_apply_value(
		&"max_physics_steps_per_frame",
		maxi(max_steps, ceili(2.0 * _speed)) if _speed > 1.0 else max_steps
	)


static func _get_game_value(property: StringName) -> float:
	var value: float = Engine.get(property)
	if value != _applied_values.get(property, NAN):
		_game_values[property] = value
	return _game_values[property]


static func _apply_value(property: StringName, value: Variant) -> void:
	Engine.set(property, value)
	_applied_values[property] = float(Engine.get(property))
