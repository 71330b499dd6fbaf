@tool
extends RichTextLabel
## Shows an audit, a check or an error. Names come from the user's game, so no text is BBCode.

const SafeBudgetFormat := preload("../../costs/budget_format.gd")
const SafeCostOverlay := preload("../viewport/cost_overlay.gd")
const SafeInterfaceCache := preload("../inspector/interface_cache.gd")
const SafeRunList := preload("run_list.gd")
const SafeVerdictStyle := preload("verdict_style.gd")

## The heading for each verdict of a check, and the audit verdict whose colour it has.
const CHECK_HEADINGS: Dictionary[String, Array] = {
	"ready": ["The game is ready to train.", "within"],
	"warnings": ["The game runs. Read the warnings before you train.", "undecided"],
	"not_ready": ["The game is not ready to train.", "over"],
}
const STALE_HEADING := (
	"The game has changed since this audit, so its verdict no longer applies. "
	+ "Press Audit to get a new one."
)

## Repeats the last call, because the text holds the colours of the theme at that time.
var _show_again: Callable


func _notification(what: int) -> void:
	if what == NOTIFICATION_THEME_CHANGED and _show_again:
		_show_again.call()


## [param style] is the verdict whose colour the heading has.
func show_message(heading: String, body := "", style := "") -> void:
	clear()
	scroll_to_line(0)
	_add_heading(heading, style)
	_add_paragraphs([body] if body else [])
	_show_again = show_message.bind(heading, body, style)


func show_policy(run: Dictionary, policy: Dictionary) -> void:
	if run["error"] != null:
		show_message("This run cannot be read.", run["error"], "damaged")
		return
	var prefix := SafeRunList.get_policy_label(policy) + ": " if run["policies"].size() > 1 else ""
	if policy["evaluation"] == null:
		var advice := "Press Audit." if run["is_finished"] else "Press Resume to finish training."
		show_message(prefix + policy["description"], advice)
	elif policy["is_stale"]:
		show_message(prefix + STALE_HEADING)
	else:
		show_message(prefix + policy["description"], "", policy["verdict"])
	if policy["evaluation"] != null:
		_add_audit_table(policy)
	_add_paragraphs(policy["warnings"], SafeVerdictStyle.get_color("undecided"))
	if policy["caveats"]:
		_add_paragraphs([" ".join(policy["caveats"])], Color(SafeVerdictStyle.get_color(""), 0.7))
	_show_again = show_policy.bind(run, policy)


## [param checks] has a result of [code]check --json[/code] for each policy name, or for "".
func show_checks(checks: Dictionary) -> void:
	clear()
	for policy_name: String in checks:
		var heading := CHECK_HEADINGS[checks[policy_name]["verdict"]]
		_add_heading((policy_name + ": " if policy_name else "") + heading[0], heading[1])
		_add_check_details(checks[policy_name])
		newline()
	_show_again = show_checks.bind(checks)


func _add_heading(heading: String, style: String) -> void:
	push_color(SafeVerdictStyle.get_color(style))
	push_font(get_theme_font(&"bold", &"EditorFonts"))
	add_text(heading)
	pop_all()


func _add_check_details(check: Dictionary) -> void:
	_add_paragraphs(check["warnings"], SafeVerdictStyle.get_color("undecided"))
	_begin_table(["", "Random actions", "Budget"])
	_add_cells(["reward", SafeBudgetFormat.format_value(check["reward"]), ""])
	for cost_name: String in check["costs"]:
		var cost: Dictionary = check["costs"][cost_name]
		var limit := "none" if cost["budget"] == null else SafeBudgetFormat.format_budget(cost)
		_add_cells([cost_name, SafeBudgetFormat.format_value(cost["mean"], cost["unit"]), limit])
	pop_all()
	_add_paragraphs([SafeInterfaceCache.format_interface(check["interface"])])


func _add_audit_table(policy: Dictionary) -> void:
	var evaluation: Dictionary = policy["evaluation"]
	# The last column is the legend of the cost overlay.
	_begin_table(["", "Mean", "95% interval", "Budget", "Verdict", ""])
	for cost_name: String in evaluation["costs"]:
		var cost: Dictionary = evaluation["costs"][cost_name]
		var limit := SafeBudgetFormat.format_budget(cost)
		_add_cells([cost_name] + _format_estimate(cost, cost["unit"]) + [limit])
		var style: String = "stale" if policy["is_stale"] else cost["verdict"]
		var is_under: bool = cost["verdict"] == "over" and SafeBudgetFormat.is_lower_bound(cost)
		_add_cells(["under" if is_under else cost["verdict"]], SafeVerdictStyle.get_color(style))
		var index: int = policy["locations"].keys().find(cost_name)
		_add_cells(["●" if index >= 0 else ""], SafeCostOverlay.get_color(index))
	_add_cells(["reward"] + _format_estimate(evaluation["reward"], "per_episode") + ["", "", ""])
	pop_all()


func _begin_table(headings: Array) -> void:
	newline()
	push_table(headings.size())
	_add_cells(headings, Color(SafeVerdictStyle.get_color(""), 0.7))


func _add_cells(texts: Array, color := SafeVerdictStyle.get_color("")) -> void:
	for cell_text: String in texts:
		push_cell()
		set_cell_padding(Rect2(0.0, 0.0, get_theme_default_font_size(), 0.0))
		push_color(color)
		add_text(cell_text)
		pop()
		pop()


func _add_paragraphs(texts: Array, color := SafeVerdictStyle.get_color("")) -> void:
	for paragraph: String in texts:
		newline()
		push_color(color)
		add_text(paragraph)
		pop()


static func _format_estimate(estimate: Dictionary, unit: String) -> Array:
	var texts := ["mean", "low", "high"].map(
		func(key: String) -> String: return SafeBudgetFormat.format_value(estimate[key], unit)
	)
	return [texts[0], "%s to %s" % texts.slice(1)]
