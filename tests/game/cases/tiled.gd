extends Node
## Tiles the script in res://arenas that --arena names. --flat makes the tiler 2D, and
## --without_sync removes the SafeSync.


func _ready() -> void:
	if get_meta("index") > 0:
		return
	if SafeArgs.has("without_sync"):
		$"../SafeSync".free()
	var is_2d := SafeArgs.has("flat")
	var arena: Node = Node2D.new() if is_2d else Node3D.new()
	arena.name = "Arena"
	arena.set_script(load("res://arenas/%s.gd" % SafeArgs.text("arena")))
	var tiler: Node = SafeTiler2D.new() if is_2d else SafeTiler3D.new()
	tiler.arena = PackedScene.new()
	tiler.arena.pack(arena)
	arena.free()
	add_child(tiler)
