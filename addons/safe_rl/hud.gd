@icon("icons/hud.svg")
class_name SafeHud
extends CanvasLayer
## Shows one agent's reward and costs beside their budgets, and the trainer's means and λ.
##
## Add it anywhere in a scene that has a [SafeSync]. In a headless game it creates no controls.

## The agent to follow. By default, the first.
@export var controller: Node
## The heading.
@export var title := ""
## Help text that describes the game's input controls.
@export_multiline var help := ""
## Shown while no trainer is connected.
@export var idle_text := "No trainer."


func _ready() -> void:
	process_mode = PROCESS_MODE_ALWAYS
	if not SafeArgs.is_headless():
		add_child(load("res://addons/safe_rl/hud/panel.tscn").instantiate())
