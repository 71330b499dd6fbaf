extends RefCounted
## The next tick on which each agent has work to do. Calling every agent on every tick would take
## as long as measuring its costs.

const NOW := 0
const NEVER := 1 << 62

## The number of ticks that have been accounted for.
var tick := 0
## By index in the registry's [code]all_agents[/code].
var due_ticks := PackedInt64Array()


## Counts a tick, and sets the entries that are due on it to [constant NOW].
func advance_tick() -> void:
	tick += 1
	var index := due_ticks.find(tick)
	while index >= 0:
		due_ticks[index] = NOW
		index = due_ticks.find(tick, index + 1)
