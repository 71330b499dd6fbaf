extends RefCounted
## The episodes of one plugin controller that ended before their first step began. Each later step
## reports one.

const SafeEpisodeEnd := preload("../agents/episode_end.gd")

const MAX_SIZE := 16
## A reset that follows another in fewer ticks is part of it, and ends no episode.
const MIN_EPISODE_TICKS := 2
const OVERFLOW_ERROR := (
	"ends episodes faster than one per step, and %d are unreported. Lower action_repeat." % MAX_SIZE
)

var ends: Array[SafeEpisodeEnd] = []
## The queued end whose reset has not been seen yet, if any.
var unreset_end: SafeEpisodeEnd
var ticks_since_reset := 0


func is_full() -> bool:
	return ends.size() >= MAX_SIZE


func push_end(end: SafeEpisodeEnd, is_reset_pending: bool) -> void:
	ends.append(end)
	unreset_end = end if is_reset_pending else null


## Whether a new [code]done[/code], or [code]needs_reset[/code], ends another episode.
func is_new_end(has_new_done: bool, needs_reset: bool) -> bool:
	var has_played := ticks_since_reset >= MIN_EPISODE_TICKS
	return unreset_end == null and (has_new_done or (has_played and needs_reset))


## Returns whether the reset ends another episode. If it completes [member unreset_end] instead,
## [param costs] are moved there.
func record_reset(costs: Dictionary[StringName, float]) -> bool:
	var is_end := unreset_end == null and ticks_since_reset >= MIN_EPISODE_TICKS
	ticks_since_reset = 0
	if unreset_end:
		unreset_end.take_costs(costs)
		unreset_end = null
	return is_end
