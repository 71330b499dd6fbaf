extends Node2D
## Spawns drones at random intervals. It starts with none.

const DRONE := preload("drone.tscn")
## The SafeSync's max_agents must be at least this.
const MAX_DRONES := 4
const MAX_INTERVAL_TICKS := 30

var _remaining_ticks := 0


func _physics_process(_delta: float) -> void:
	_remaining_ticks -= 1
	if _remaining_ticks <= 0 and $Drones.get_child_count() < MAX_DRONES:
		_remaining_ticks = randi_range(1, MAX_INTERVAL_TICKS)
		$Drones.add_child(DRONE.instantiate())
