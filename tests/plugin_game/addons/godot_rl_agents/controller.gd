class_name AIController3D
extends Node3D
## A stub of the godot-rl plugin's controller, with the members that a sync node uses.

## Inherited from the sync node, human or training.
var control_mode := 0
var policy_name := "shared_policy"
var heuristic := "human"
var reset_after := 1000
var n_steps := 0
var needs_reset := false
var done := false
var reward := 0.0


func _enter_tree() -> void:
	add_to_group("AGENT")


# The timeout does not set done.
func _physics_process(_delta: float) -> void:
	n_steps += 1
	needs_reset = needs_reset or n_steps > reset_after


func reset() -> void:
	needs_reset = false
	n_steps = 0


func get_obs_space() -> Dictionary:
	return {"obs": {"size": [call("get_obs")["obs"].size()], "space": "box"}}


func get_reward() -> float:
	return reward


func zero_reward() -> void:
	reward = 0.0


func get_done() -> bool:
	return done


func set_done_false() -> void:
	done = false
