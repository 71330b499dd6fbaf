@tool
extends VBoxContainer
## Edits one preset: its name, and the budgets in which it differs from the default.

signal edited

const SafeBudgetList := preload("budget_list.gd")

var value: Variant:
	get:
		return _budgets.get_value()
	set(budgets):
		_budgets.set_value(budgets if budgets is Dictionary else {})

var _budgets: SafeBudgetList


func create_budget_list(sync: Node) -> void:
	_budgets = SafeBudgetList.new(sync)
	_budgets.edited.connect(edited.emit)
	%Budgets.add_child(_budgets)
