@tool
extends EditorInspectorPlugin
## Replaces the editors of a SafeSync's budgets and presets, and shows a controller's sizes.

const SafeBudgetsProperty := preload("budgets_property.gd")
const SafeBudgetList := preload("budget_list.gd")
const SafeInterfaceCache := preload("interface_cache.gd")
const SafePresetList := preload("preset_list.gd")
const SafeSceneScan := preload("../scene_scan.gd")


func _can_handle(object: Object) -> bool:
	return object is SafeSync or (object is Node and SafeSceneScan.is_controller(object))


func _parse_begin(object: Object) -> void:
	if object is not SafeSync:
		var label := Label.new()
		label.name = "SafeInterface"
		label.autowrap_mode = TextServer.AUTOWRAP_WORD_SMART
		label.text = SafeInterfaceCache.describe_interface(object)
		add_custom_control(label)


func _parse_property(
	object: Object,
	_type: Variant.Type,
	property: String,
	_hint_type: PropertyHint,
	_hint_string: String,
	_usage_flags: int,
	_is_wide: bool
) -> bool:
	if object is not SafeSync or property not in ["budgets", "budget_presets"]:
		return false
	var list: Control = (
		SafeBudgetList.new(object) if property == "budgets" else SafePresetList.new(object)
	)
	add_property_editor(property, SafeBudgetsProperty.new(list))
	return true
