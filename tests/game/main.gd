class_name Agent
extends Node
## Adds a copy of the script that --case names for each agent.
##
## The class name is common in games, and must not conflict with the addon. --late delays the
## agents, the sync node or the whole scene until frame 10.


func _ready() -> void:
	var delayed_part := "" if Engine.get_process_frames() > 0 else SafeArgs.text("late")
	if delayed_part in ["sync", "scene"]:
		$SafeSync.free()
	for _frame in 10 if delayed_part else 0:
		await get_tree().process_frame
	if delayed_part == "scene":
		get_tree().reload_current_scene()
		return
	if delayed_part == "sync":
		add_child(SafeSync.new())
	if SafeArgs.text("case") == "hanging":
		OS.delay_msec(60_000)
	var case := SafeArgs.text("case") if SafeArgs.has("case") else "corridor"
	for index in SafeArgs.integer("agents", 1) if case != "empty" else 0:
		var node: Node = load("res://cases/%s.gd" % case).new()
		node.name = "Agent%d" % index
		node.set_meta("index", index)
		add_child(node)
