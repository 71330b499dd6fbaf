@tool
extends Tree
## Lists the runs of [code]godot-safe-rl runs --json[/code], with each one's policies and presets.

const SafeVerdictStyle := preload("verdict_style.gd")


func _ready() -> void:
	# The verdict takes the width that it needs, and the name is clipped.
	set_column_clip_content(0, true)
	set_column_expand(1, false)


## Replaces the rows, and selects the one whose directory is [param selected_path], if any.
func show_runs(runs: Array, selected_path: String) -> void:
	clear()
	visible = not runs.is_empty()
	var root := create_item()
	for run: Dictionary in runs:
		var policies: Array = run["policies"]
		var worst_policies := policies.filter(
			func(policy: Dictionary) -> bool: return policy["verdict"] == run["verdict"]
		)
		var worst_policy: Dictionary = worst_policies[0] if worst_policies else {}
		var row := _add_row(root, run["path"].get_file(), run, worst_policy, run)
		var rows: Array[TreeItem] = [row]
		for policy: Dictionary in policies if policies.size() > 1 else []:
			rows.append(_add_row(row, get_policy_label(policy), run, policy, policy))
		var index := rows.find_custom(
			func(item: TreeItem) -> bool: return item.get_meta(&"path") == selected_path
		)
		row.collapsed = index < 0
		if index >= 0:
			rows[index].select(0)
			scroll_to_item(rows[index])


## Returns the selected row's [code]run[/code], [code]policy[/code] or [code]path[/code].
func get_selected_value(key: StringName, default: Variant = {}) -> Variant:
	return get_selected().get_meta(key) if get_selected() else default


static func get_policy_label(policy: Dictionary) -> String:
	if policy["policy_name"] == null:
		return policy["preset"]
	return "%s, %s" % [policy["policy_name"], policy["preset"]]


## [param subject] is the run or the policy whose verdict the row shows.
func _add_row(
	parent: TreeItem, label: String, run: Dictionary, policy: Dictionary, subject: Dictionary
) -> TreeItem:
	var row := create_item(parent)
	row.set_meta(&"run", run)
	row.set_meta(&"policy", policy)
	row.set_meta(&"path", subject["path"].simplify_path())
	var verdict: String = subject["verdict"]
	if run["error"] != null:
		verdict = "damaged"
	elif verdict == "unaudited" and not run["is_finished"]:
		verdict = "unfinished"
	var style := "stale" if subject["is_stale"] else verdict
	row.set_text(0, label)
	row.set_tooltip_text(0, subject["path"])
	row.set_text(1, style)
	row.set_text_overrun_behavior(1, TextServer.OVERRUN_NO_TRIMMING)
	row.set_icon(1, SafeVerdictStyle.get_icon(style))
	row.set_custom_color(1, SafeVerdictStyle.get_color(style))
	return row
