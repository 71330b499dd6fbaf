extends Node2D
## A race in turns. Each move is animated, and then the other runner requests its decision.

const Runner := preload("runner.gd")

const FINISH_CELL := 18
const MOVE_TICKS := 10

var _mover: Runner
var _remaining_ticks := 0


func _physics_process(_delta: float) -> void:
	if _remaining_ticks == 0:
		return
	_mover.animate_move(_remaining_ticks)
	_remaining_ticks -= 1
	if _remaining_ticks > 0:
		return
	if _mover.cell < FINISH_CELL:
		get_opponent(_mover).begin_turn()
	else:
		_mover.reward += 1.0
		_mover.done = true
		get_opponent(_mover).done = true


func get_opponent(runner: Runner) -> Runner:
	return $Runners.get_child(1 - runner.get_parent().get_index()).get_node("Controller")


func begin_move(runner: Runner) -> void:
	_mover = runner
	_remaining_ticks = MOVE_TICKS


func begin_race() -> void:
	_remaining_ticks = 0
	$Runners.get_children().pick_random().get_node("Controller").begin_turn()
