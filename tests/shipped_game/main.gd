extends Node
## Runs 120 ticks with the policy on a SafeSync, or with --alone on the controller and no SafeSync.
## With --relay, a second agent replaces the first on tick 50.

const Walker := preload("walker.gd")

@export var policy_file: JSON

var _tick_count := 0


func _ready() -> void:
	if not SafeArgs.has("alone"):
		var sync := SafeSync.new()
		sync.action_repeat = 4
		sync.policy_file = policy_file
		add_child(sync)
	_add_walker("First")


func _physics_process(_delta: float) -> void:
	_tick_count += 1
	if _tick_count == 50 and SafeArgs.has("relay"):
		$First.queue_free()
		_add_walker("Second")
	if _tick_count == 120:
		get_tree().quit()


func _add_walker(walker_name: String) -> void:
	var walker := Walker.new()
	walker.name = walker_name
	walker.policy_file = policy_file if SafeArgs.has("alone") else null
	add_child(walker)
