extends RefCounted
## Detects the resets of a godot-rl plugin controller, which emits no signal and may set no
## [code]done[/code]. Its [code]reset()[/code] zeroes [code]n_steps[/code] and clears
## [code]needs_reset[/code]. A controller that never increments [code]n_steps[/code] gets a signal.

const SafeResetSignal := preload("reset_signal.gd")

## If [code]n_steps[/code] is 0 on so many first ticks, the controller does not count its ticks.
const COUNTER_TIMEOUT_TICKS := 3

## Whether the controller was at its time limit when it last reset.
var had_reached_limit := false

var _controller: Node
var _last_n_steps := 0
var _needed_reset := false
var _is_counter_checked := false
var _tick_count := 0
var _has_signalled := false


func _init(controller: Node) -> void:
	_controller = controller
	poll_reset()


## Call once per tick.
func process_tick() -> void:
	if _is_counter_checked:
		return
	_tick_count += 1
	var has_counter: bool = _controller.n_steps > 0
	_is_counter_checked = has_counter or _tick_count == COUNTER_TIMEOUT_TICKS
	if _is_counter_checked and not has_counter and SafeResetSignal.add_reset_signal(_controller):
		_controller.connect(SafeResetSignal.SIGNAL_NAME, _on_resetting)


## Returns whether the controller has reset since the last call.
func poll_reset() -> bool:
	var n_steps: int = _controller.n_steps
	var needs_reset: bool = _controller.needs_reset
	var has_reset := (
		_has_signalled or n_steps < _last_n_steps or (_needed_reset and not needs_reset)
	)
	if has_reset:
		had_reached_limit = _last_n_steps + 1 >= _controller.reset_after
	_has_signalled = false
	_last_n_steps = n_steps
	_needed_reset = needs_reset
	return has_reset


func _on_resetting() -> void:
	_has_signalled = true
