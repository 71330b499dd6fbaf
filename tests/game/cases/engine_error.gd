extends "counter.gd"
## Causes the engine error that --error names on tick 20. --mute turns error messages off, either
## "once" or "always".


func _ready() -> void:
	super()
	if SafeArgs.has("mute"):
		Engine.print_error_messages = false


func _physics_process(delta: float) -> void:
	if SafeArgs.text("mute") == "always":
		Engine.print_error_messages = false
	super(delta)
	match SafeArgs.text("error") if tick == 20 else "":
		"bodies":
			for _index in 10_241:
				add_child(StaticBody3D.new())
		"signal":
			renamed.connect(add)
			renamed.emit()
		"exception":
			# The .NET engine reports an exception as GD.PushError(exception.ToString()).
			push_error(
				"System.NullReferenceException: Object reference not set.\n   at Lava.Burn()"
			)
		"harmless":
			push_error("No audio device")
