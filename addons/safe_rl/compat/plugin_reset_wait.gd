extends RefCounted
## The wait between a plugin controller's episode end and its reset. It learns from each wait
## whether the game resets at all, and whether it charges costs meanwhile.

## What a tick without a reset shows: nothing yet, that the game needs no reset, or that it has
## played a whole episode since, which ended at [code]done[/code] or at its time limit.
enum Outcome { PENDING, CONTINUED, ENDED_BY_DONE, ENDED_BY_TIME_LIMIT }

const SafeEpisodeEnd := preload("../agents/episode_end.gd")

## If no reset follows [code]done[/code] within so many ticks, the game did not need one.
const DONE_TIMEOUT_TICKS := 600
## If no reset follows [code]needs_reset[/code] within so many ticks, the game ignores that flag.
const NEEDS_RESET_TIMEOUT_TICKS := 180
## How long the trainer's reset waits for the game's. After that, the agent's steps are inactive.
const RESTART_TIMEOUT_TICKS := 2
## If the game resets within so many ticks of an episode's end, the last step always waits for it.
const PROMPT_RESET_TICKS := 2
const LATE_COST_ERROR := (
	"charged %s in the %d ticks between its episode's end and its reset. That episode has been "
	+ "reported, because no earlier one had such a cost. Charge it on the tick that sets `done`, "
	+ "and return a cost of 0 until the reset."
)
const LATE_RESET_ERROR := (
	"was reset more than %d ticks after it set `done`, so the wait for its respawn would count as "
	+ "an episode. Respawn sooner. If this reset ends another episode, set `done` with it."
)

## Whether the trainer's reset began this wait.
var is_restart := false
var tick_count := 0
## What the game has charged since the episode ended.
var late_costs := SafeEpisodeEnd.new()
var continues_after_done := false
var ignores_needs_reset := false

var _timeout_ticks := 0
var _has_done_timed_out := false
var _resets_after_end := false
var _resets_after_delay := false
var _charges_after_end := false


## With [param is_resumed], an earlier wait is still in progress, and keeps its timeout.
func begin_wait(is_trainer_reset: bool, is_dead: bool, is_resumed: bool) -> void:
	if not is_resumed:
		_timeout_ticks = DONE_TIMEOUT_TICKS if is_dead else NEEDS_RESET_TIMEOUT_TICKS
	is_restart = is_trainer_reset
	tick_count = 0
	_has_done_timed_out = false


## Call on each tick of the wait that has no reset.
func detect_outcome(controller: Node, has_new_done: bool) -> Outcome:
	if tick_count >= _timeout_ticks:
		ignores_needs_reset = controller.needs_reset
		continues_after_done = continues_after_done or not controller.needs_reset
		_has_done_timed_out = _timeout_ticks == DONE_TIMEOUT_TICKS and not is_restart
		return Outcome.CONTINUED
	if is_restart or _timeout_ticks != DONE_TIMEOUT_TICKS:
		return Outcome.PENDING
	if has_new_done and not controller.needs_reset:
		continues_after_done = true
		return Outcome.ENDED_BY_DONE
	var is_at_limit: bool = controller.n_steps == controller.reset_after + 1
	if is_at_limit and not _resets_after_end and tick_count > NEEDS_RESET_TIMEOUT_TICKS / 3.0:
		return Outcome.ENDED_BY_TIME_LIMIT
	return Outcome.PENDING


## With [param is_simultaneous], the reset was seen on the tick that ended the episode.
func record_reset(is_simultaneous: bool) -> void:
	_resets_after_end = _resets_after_end or not (is_simultaneous or continues_after_done)
	_resets_after_delay = _resets_after_delay or tick_count > PROMPT_RESET_TICKS
	_charges_after_end = _charges_after_end or not late_costs.costs.is_empty()


func has_restart_timed_out() -> bool:
	return tick_count >= RESTART_TIMEOUT_TICKS


## Whether the ended episode can be reported before the reset.
func can_report_early() -> bool:
	return _resets_after_delay and not _charges_after_end


## Whether a reset without [code]done[/code] may be the one that the last wait timed out on.
## [param has_reached_limit] is true if the controller's time limit explains the reset.
func is_reset_overdue(has_reached_limit: bool) -> bool:
	return _has_done_timed_out and not has_reached_limit
