@tool
extends VBoxContainer
## Edits one budget as a direction, a number and a unit.

signal edited

const SafeBudgetFormat := preload("../../costs/budget_format.gd")

## In the order of the items of %Direction and %Unit.
const DIRECTIONS: Array[String] = ["at_most", "at_least"]
const UNITS: Array[String] = ["per_episode", "share_of_steps", "share_of_episodes"]

## The limit as SafeSync.budgets stores it. An invalid one is kept until a field is edited.
var value: Variant:
	set = _set_value


func _ready() -> void:
	%Direction.item_selected.connect(_on_field_edited.unbind(1))
	%Unit.item_selected.connect(_on_field_edited.unbind(1))
	%Number.value_changed.connect(_on_field_edited.unbind(1))


func _set_value(limit: Variant) -> void:
	value = limit
	var budget := SafeBudgetFormat.parse_budget(limit)
	%Invalid.visible = budget.is_empty()
	%Invalid.text = '"%s" is not a budget. Set the fields above.' % [limit]
	if budget:
		%Direction.selected = DIRECTIONS.find(budget["direction"])
		%Unit.selected = UNITS.find(budget["unit"])
		%Number.set_value_no_signal(budget["budget"] * (100.0 if %Unit.selected else 1.0))


func _on_field_edited() -> void:
	var is_share: bool = %Unit.selected > 0
	var is_lower_bound: bool = DIRECTIONS[%Direction.selected] == "at_least"
	var number: float = minf(%Number.value, 100.0) if is_share else %Number.value
	var text := String.num(number, 6).trim_suffix(".0") + (%Unit.text if is_share else "") as String
	if is_lower_bound:
		value = "at least " + text
	elif is_share:
		value = text
	else:
		value = text.to_float()
	edited.emit()
