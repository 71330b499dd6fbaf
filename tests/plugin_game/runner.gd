extends Node3D
## Moves one metre per tick, at a cost of 1 per tick. It observes its own counters.
##
## --terminate_at terminates its episodes at that tick. --reset_mode selects when it then resets:
## "immediate", or "deferred" through needs_reset. --reset_sets_done makes every reset set done.
## --differs_in gives the second runner a different "policy" or "space".

const Options := preload("res://options.gd")

var controller := Controller.new()
var tick := 0
var last_episode_length := 0
var unreported_cost := 0.0
var push := 0.0
var initial_random := randf()


class Controller:
	extends AIController3D

	func get_obs() -> Dictionary:
		var runner := get_parent()
		return {
			"obs": [runner.tick, runner.last_episode_length, runner.push, runner.initial_random]
		}

	func get_reward() -> float:
		return reward

	func get_action_space() -> Dictionary:
		var size := 2 if get_parent().differs_in("space") else 1
		return {
			"z": {"size": size, "action_type": "continuous"},
			"a": {"size": 5, "action_type": "discrete"},
		}

	func set_action(action: Dictionary) -> void:
		get_parent().push = action["z"][0] + action["a"]

	func get_info() -> Dictionary:
		var runner := get_parent()
		var info := {"cost": runner.unreported_cost, "is_success": runner.tick > 5}
		runner.unreported_cost = 0.0
		match Options.get_option("fault") if runner.tick > 20 else "":
			"missing":
				info.erase("cost")
			"null":
				info["cost"] = null
			"repeated":
				info["cost"] = 1.0
			"script":
				info["cost"] = get_node_or_null("Absent").position.x
		return info


func _ready() -> void:
	controller.name = "Brain"
	controller.reset_after = int(Options.get_option("reset_after", "39"))
	controller.policy_name = "chaser" if differs_in("policy") else "runner"
	add_child(controller)
	if Options.get_option("speed_limit"):
		var limit: Node = load("res://addons/safe_rl/speed_limit_3d.gd").new()
		limit.ends_episode = Options.get_option("speed_limit") == "fatal"
		add_child(limit)


func _physics_process(_delta: float) -> void:
	if controller.needs_reset:
		controller.done = controller.done or Options.get_option("reset_sets_done") != ""
		_reset_episode()
		return
	tick += 1
	position.x += 1.0
	unreported_cost += 0.0 if Options.get_option("zero_cost") else 1.0
	controller.reward += 1.0
	if tick == int(Options.get_option("terminate_at", "0")):
		controller.done = true
		controller.needs_reset = true
		if Options.get_option("reset_mode") == "immediate":
			_reset_episode()


func differs_in(aspect: String) -> bool:
	return name == "Runner1" and aspect in Options.get_option("differs_in")


func _reset_episode() -> void:
	last_episode_length = tick
	tick = 0
	position.x = 0.0
	controller.reset()
