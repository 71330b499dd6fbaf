extends SafeAIController2D
## Runs and jumps through a level. Only coins and the flag earn a reward.

const Level := preload("level.gd")

const COIN_REWARD := 1.0
const FLAG_REWARD := 3.0
## The bound on each observed horizontal offset, in pixels. An absent object reads as this offset.
const MAX_OFFSET := 300.0
const PIXELS_PER_UNIT := 100.0

@export_custom(PROPERTY_HINT_NONE, "suffix:px/s") var run_speed := 220.0
@export_custom(PROPERTY_HINT_NONE, "suffix:px/s") var jump_speed := 540.0
@export_custom(PROPERTY_HINT_NONE, "suffix:px/s²") var gravity := 1500.0

var _direction := 0.0
var _is_jump_pressed := false
var _coin_count := 0
var _has_reached_flag := false

@onready var _player: CharacterBody2D = get_parent()
@onready var _level: Level = _player.get_parent()
@onready var _start_position := _player.position


func _physics_process(delta: float) -> void:
	if heuristic == "human":
		_direction = Input.get_axis("ui_left", "ui_right")
		_is_jump_pressed = Input.is_action_pressed("ui_up")
	_player.velocity.x = _direction * run_speed
	_player.velocity.y += gravity * delta
	if _is_jump_pressed and _player.is_on_floor():
		_player.velocity.y = -jump_speed
	_player.move_and_slide()

	var collected_count := _level.collect_coins(_player.position)
	_coin_count += collected_count
	reward += COIN_REWARD * collected_count
	if _player.position.x >= _level.flag.position.x:
		reward += FLAG_REWARD
		_has_reached_flag = true
		done = true


## The player's state, then the offsets of the nearest objects in front of it and behind it.
func get_obs() -> Dictionary:
	var origin := _player.position
	var enemy_offset := _level.get_enemy_position() - origin
	var obs := PackedFloat32Array(
		[
			(_level.flag.position.x - origin.x) / PIXELS_PER_UNIT,
			(_start_position.y - origin.y) / PIXELS_PER_UNIT,
			_player.velocity.x / run_speed,
			_player.velocity.y / jump_speed,
			float(_player.is_on_floor()),
			_level.enemy.direction,
			clampf(enemy_offset.x, -MAX_OFFSET, MAX_OFFSET) / PIXELS_PER_UNIT,
		]
	)
	_append_offsets(obs, _level.coin_positions, 2)
	_append_offsets(obs, _level.platform_positions, 1)
	_append_offsets(obs, _level.spike_positions, 2)
	return {"obs": obs}


func get_action_space() -> Dictionary:
	return {
		"move": {"size": 3, "action_type": "discrete"},
		"jump": {"size": 2, "action_type": "discrete"},
	}


func set_action(action: Dictionary) -> void:
	_direction = action["move"] - 1.0
	_is_jump_pressed = action["jump"] == 1


func get_info() -> Dictionary:
	return {"coins": _coin_count, "is_success": _has_reached_flag}


func reset() -> void:
	_direction = 0.0
	_is_jump_pressed = false
	_coin_count = 0
	_has_reached_flag = false
	_level.randomize_layout()
	_player.position = _start_position
	_player.velocity = Vector2.ZERO
	# Without this, is_on_floor() is false after an episode that ended in mid-air.
	_player.apply_floor_snap()


# Appends (right, up) offsets for the nearest of positions to the left of the player, and for the
# nearest right_count to its right. positions is sorted by x.
func _append_offsets(
	obs: PackedFloat32Array, positions: PackedVector2Array, right_count: int
) -> void:
	var first_right_index := positions.bsearch(_player.position)
	for index in range(first_right_index - 1, first_right_index + right_count):
		var offset := Vector2(-MAX_OFFSET if index < first_right_index else MAX_OFFSET, 0.0)
		if index >= 0 and index < positions.size():
			offset = positions[index] - _player.position
		obs.append(clampf(offset.x, -MAX_OFFSET, MAX_OFFSET) / PIXELS_PER_UNIT)
		obs.append(-offset.y / PIXELS_PER_UNIT)
