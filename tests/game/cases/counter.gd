extends SafeAIController2D
## Earns 1 per tick, is charged 1 every --every ticks, and terminates on tick --die_at plus its
## index. It observes its own counters. --fault injects an error on tick 20.

var tick := 0
var counted_cost := 0
var action := 0.0
var action_sum := 0.0
var last_episode_cost := -1
var initial_random := randf()
var episode_random := 0.0
var _fault := SafeArgs.text("fault")


func _ready() -> void:
	if _fault == "unseeded":
		randomize()
	reset_after = SafeArgs.integer("limit", 1000)


func _physics_process(delta: float) -> void:
	tick += 1
	reward += delta * 60.0
	action_sum += action
	if tick % SafeArgs.integer("every", 1) == 0 and _fault != "no_cost":
		counted_cost += 1
		add_cost("lava", 1.0)
	done = SafeArgs.has("die_at") and tick == SafeArgs.integer("die_at", 0) + get_meta("index")
	match _fault if tick == 20 else "":
		"script":
			add_cost("lava", get_node_or_null("Missing").position.x)
		"nan_reward":
			reward = NAN
		"nan_cost":
			add_cost("lava", NAN)
		"negative_cost":
			add_cost("lava", -1.0)
		"step_cost":
			step_cost = 1.0
		"late_cost":
			add_cost("скорость", 0.5)
		"freed":
			queue_free()
		"scene_change":
			get_tree().reload_current_scene()
		"freeze":
			OS.delay_msec(60_000)


func get_obs() -> Dictionary:
	var obs := [
		tick,
		counted_cost,
		action_sum,
		last_episode_cost,
		initial_random,
		episode_random,
		episode_cost
	]
	match _fault if tick >= 20 else "":
		"nan_obs":
			obs[1] = NAN
		"null_obs":
			obs[1] = null
		"longer_obs":
			obs.append(0)
	return {"obs": obs}


func get_action_space() -> Dictionary:
	var size: int = 1 + get_meta("index") if _fault == "spaces" else 1
	return {"push": {"size": size, "action_type": "continuous"}}


func set_action(actions: Dictionary) -> void:
	action = actions["push"][0]


func get_info() -> Dictionary:
	return {"tick": tick, "step_cost": step_cost}


func reset() -> void:
	last_episode_cost = counted_cost
	episode_random = randf()
	tick = 0
	counted_cost = 0
	action_sum = 0.0


func add(first: float, second: float) -> float:
	return first + second
