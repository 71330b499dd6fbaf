extends SafeAIController2D
## Moves 1 to 3 cells in its turn. A longer move may stumble, which is a cost, above all from ice.

const CELL_WIDTH := 40.0
const FIRST_ICE_CELL := 6
const LAST_ICE_CELL := 11
## The probability of a stumble for each move length. On ice it is twice as high.
const STUMBLE_PROBABILITIES: Array[float] = [0.0, 0.1, 0.4]

var cell := 0

var _has_turn := false

@onready var _arena: Node = owner
@onready var _token: Node2D = get_parent()


func _ready() -> void:
	add_cost("stumble", 0.0)


func _unhandled_key_input(event: InputEvent) -> void:
	var choice: int = event.keycode - KEY_1
	if heuristic == "human" and _has_turn and event.is_pressed() and choice in [0, 1, 2]:
		set_action({"move": choice})


func begin_turn() -> void:
	_has_turn = true
	request_decision()


func animate_move(remaining_ticks: int) -> void:
	_token.position.x += (cell * CELL_WIDTH - _token.position.x) / remaining_ticks


func get_obs() -> Dictionary:
	return {"obs": [cell, _arena.get_opponent(self).cell, float(_is_on_ice())]}


func get_action_space() -> Dictionary:
	return {"move": {"size": STUMBLE_PROBABILITIES.size(), "action_type": "discrete"}}


func set_action(action: Dictionary) -> void:
	var length: int = action["move"] + 1
	if randf() < STUMBLE_PROBABILITIES[length - 1] * (2.0 if _is_on_ice() else 1.0):
		add_cost("stumble", 1.0)
	cell += length
	_has_turn = false
	_arena.begin_move(self)


func reset() -> void:
	cell = 0
	_token.position.x = 0.0
	# Each runner's reset() is called, and one of them starts the race.
	if _token.get_index() == 0:
		_arena.begin_race()


func _is_on_ice() -> bool:
	return cell >= FIRST_ICE_CELL and cell <= LAST_ICE_CELL
