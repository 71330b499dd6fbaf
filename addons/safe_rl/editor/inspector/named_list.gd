@tool
@abstract
extends VBoxContainer
## Edits a Dictionary as a column of rows, above a button that adds one.
##
## A row has the signal [code]edited[/code], the property [code]value[/code], and the children
## [code]%Name[/code] and [code]%Remove[/code].

signal edited

var _sync: Node
var _rows := VBoxContainer.new()
var _rows_by_key := {}


func _init(sync: Node) -> void:
	_sync = sync
	_rows.add_theme_constant_override("separation", roundi(10 * EditorInterface.get_editor_scale()))
	add_child(_rows)


func get_value() -> Dictionary:
	var entries := {}
	for key: Variant in _rows_by_key:
		entries[key] = _rows_by_key[key].value
	return entries


func set_value(entries: Dictionary) -> void:
	for key: Variant in _rows_by_key.keys():
		_remove_row(key)
	for key: Variant in entries:
		_add_row(key, entries[key])


## Adds an entry whose key is [param base_name], with a number after it if that key is in use.
func add_entry(base_name: String, value: Variant) -> void:
	var key := base_name
	var number := 1
	while not _is_name_available(key):
		number += 1
		key = "%s_%d" % [base_name, number]
	_add_row(key, value)
	edited.emit()


@abstract func _create_row() -> Control


func _is_name_available(key: String) -> bool:
	return not key.is_empty() and key not in _rows_by_key


func _add_row(key: Variant, value: Variant) -> void:
	var row := _create_row()
	_rows.add_child(row)
	_rows_by_key[key] = row
	row.value = value
	row.edited.connect(edited.emit)
	var name_field: LineEdit = row.get_node("%Name")
	name_field.text = str(key)
	name_field.text_submitted.connect(_on_name_submitted.bind(row).unbind(1))
	name_field.focus_exited.connect(_on_name_submitted.bind(row))
	var remove_button: Button = row.get_node("%Remove")
	remove_button.icon = _get_editor_icon("Remove")
	remove_button.pressed.connect(_on_remove_pressed.bind(row))


func _remove_row(key: Variant) -> void:
	var row: Control = _rows_by_key[key]
	_rows_by_key.erase(key)
	row.hide()
	row.queue_free()


func _on_name_submitted(row: Control) -> void:
	var key: Variant = _rows_by_key.find_key(row)
	if key == null:
		return
	var name_field: LineEdit = row.get_node("%Name")
	var new_key := name_field.text.strip_edges()
	if not _is_name_available(new_key):
		name_field.text = str(key)
		return
	_rows_by_key.erase(key)
	_rows_by_key[new_key] = row
	edited.emit()


func _on_remove_pressed(row: Control) -> void:
	_remove_row(_rows_by_key.find_key(row))
	edited.emit()


static func _get_editor_icon(icon_name: StringName) -> Texture2D:
	return EditorInterface.get_editor_theme().get_icon(icon_name, "EditorIcons")
