extends Node
## Two agents of the --script and a sync node: the plugin's Sync, or a SafeSync with --safe_sync.

const Options := preload("res://options.gd")


func _enter_tree() -> void:
	for index in 2:
		var runner: Node = load("res://%s.gd" % Options.get_option("script", "runner")).new()
		runner.name = "Runner%d" % index
		add_child(runner)
	var uses_safe_sync := Options.get_option("safe_sync") != ""
	var sync: Node = load("res://addons/safe_rl/sync.gd").new() if uses_safe_sync else Sync.new()
	sync.action_repeat = 4
	sync.set(&"control_mode", int(Options.get_option("control_mode", "1")))
	add_child(sync)
