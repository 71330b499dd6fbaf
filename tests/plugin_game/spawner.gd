extends Node
## Replaces its agent after every 10 ticks, each of which earns 1 and costs 1. The next agent is
## spawned 3 ticks later. The second spawner's agents have their own policy_name.

const LIFETIME_TICKS := 10
const PERIOD_TICKS := 13

var _tick_count := 0


class Controller:
	extends AIController3D

	var step_cost := 0.0
	var episode_cost := 0.0

	func _physics_process(delta: float) -> void:
		super(delta)
		reward += 1.0
		step_cost = 1.0
		episode_cost += step_cost
		if n_steps == LIFETIME_TICKS:
			queue_free()

	func get_obs() -> Dictionary:
		return {"obs": [n_steps]}

	func get_reward() -> float:
		return reward

	func get_action_space() -> Dictionary:
		return {"a": {"size": 1, "action_type": "continuous"}}

	func set_action(_action: Dictionary) -> void:
		pass


func _physics_process(_delta: float) -> void:
	if _tick_count % PERIOD_TICKS == 0:
		var controller := Controller.new()
		controller.policy_name = name
		add_child(controller)
	_tick_count += 1
