@tool
extends EditorProperty
## Connects a budget list or a preset list to its Dictionary property, with the inspector's undo.

var _list: Control


func _init(list: Control) -> void:
	_list = list
	add_child(list)
	set_bottom_editor(list)
	list.edited.connect(func() -> void: emit_changed(get_edited_property(), list.get_value()))


func _update_property() -> void:
	var value: Dictionary = get_edited_object().get(get_edited_property())
	# Rebuilding the rows after the list's own edit would take the keyboard focus from them.
	if value != _list.get_value():
		_list.set_value(value)
