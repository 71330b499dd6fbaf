@tool
extends "named_list.gd"
## Edits budgets by cost name, and offers the names that the scene charges.

const SafeSceneScan := preload("../scene_scan.gd")

const ROW_SCENE := preload("budget_row.tscn")
const DEFAULT_LIMIT := 1.0

var _add_button := MenuButton.new()


func _init(sync: Node) -> void:
	super(sync)
	_add_button.name = "AddBudget"
	_add_button.text = "Add Budget"
	_add_button.flat = false
	_add_button.icon = _get_editor_icon("Add")
	_add_button.size_flags_horizontal = SIZE_SHRINK_CENTER
	_add_button.about_to_popup.connect(_fill_add_menu)
	_add_button.get_popup().index_pressed.connect(_on_add_item_pressed)
	add_child(_add_button)


func _create_row() -> Control:
	var row := ROW_SCENE.instantiate()
	var names_button: MenuButton = row.get_node("%Names")
	var menu := names_button.get_popup()
	names_button.icon = _get_editor_icon("GuiDropdown")
	names_button.about_to_popup.connect(_fill_menu.bind(menu))
	menu.index_pressed.connect(
		func(index: int) -> void:
			row.get_node("%Name").text = menu.get_item_text(index)
			_on_name_submitted(row)
	)
	return row


func _fill_menu(menu: PopupMenu) -> void:
	menu.clear()
	menu.auto_translate_mode = AUTO_TRANSLATE_MODE_DISABLED
	for cost_name in SafeSceneScan.find_cost_names(_sync):
		menu.add_item(cost_name)
		menu.set_item_disabled(-1, not _is_name_available(cost_name))
	if menu.item_count == 0:
		menu.add_separator("No cost node or add_cost() call in this scene")


func _fill_add_menu() -> void:
	_fill_menu(_add_button.get_popup())
	_add_button.get_popup().add_item("Another name")


func _on_add_item_pressed(index: int) -> void:
	var menu := _add_button.get_popup()
	var is_scene_name := index < menu.item_count - 1
	add_entry(menu.get_item_text(index) if is_scene_name else "new_cost", DEFAULT_LIMIT)
