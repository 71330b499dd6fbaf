extends SceneTree
## Prints the microseconds that one decision takes, in each of several rounds.

const DECISION_COUNT := 2000


func _init() -> void:
	var data: Dictionary = load("res://safe_rl_env/policy.json").data
	var observation := {"obs": PackedFloat32Array(data["normalisation"]["gain"])}
	var usec_by_mode := {}
	for mode: String in ["mean", "sampled"]:
		var policy := SafePolicy.new(data.merged({"action_mode": mode}, true))
		usec_by_mode[mode] = []
		for _round in 25:
			var start_usec := Time.get_ticks_usec()
			for _decision in DECISION_COUNT:
				policy.decide(observation)
			usec_by_mode[mode].append(float(Time.get_ticks_usec() - start_usec) / DECISION_COUNT)
	print(JSON.stringify(usec_by_mode))
	quit()
