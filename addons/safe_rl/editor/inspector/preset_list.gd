@tool
extends "named_list.gd"
## Edits budget presets by name.

const SafePolicyBundle := preload("../../inference/policy_bundle.gd")

const ROW_SCENE := preload("preset_row.tscn")


func _init(sync: Node) -> void:
	super(sync)
	var add_button := Button.new()
	add_button.name = "AddPreset"
	add_button.text = "Add Preset"
	add_button.tooltip_text = "Train one more policy in the same run, with other budgets."
	add_button.icon = _get_editor_icon("Add")
	add_button.size_flags_horizontal = SIZE_SHRINK_CENTER
	add_button.pressed.connect(func() -> void: add_entry("preset", _sync.budgets))
	add_child(add_button)


func _create_row() -> Control:
	var row := ROW_SCENE.instantiate()
	row.create_budget_list(_sync)
	return row


func _is_name_available(key: String) -> bool:
	return super(key) and key != SafePolicyBundle.DEFAULT_PRESET
