extends RefCounted
## The configuration warnings of a SafeSync. They cover the controllers too, because a user's
## controller script does not run in the editor.

const SafeBudgetFormat := preload("../costs/budget_format.gd")
const SafePolicyFormat := preload("../inference/policy_format.gd")
const SafeSceneScan := preload("scene_scan.gd")

const REQUIRED_OVERRIDES: Array[String] = ["get_obs", "get_action_space", "set_action"]


static func get_warnings(sync: Node) -> PackedStringArray:
	var warnings := PackedStringArray()
	var nodes := SafeSceneScan.list_nodes(sync.owner if sync.owner else sync)
	for node in nodes:
		if node != sync and SafeSceneScan.is_sync(node):
			warnings.append("The scene also has the sync node %s. Delete one of them." % node.name)
		var file: Variant = node.get(&"policy_file")
		if file is JSON and not SafePolicyFormat.is_within_budgets(file.data):
			warnings.append(
				(
					(
						"The Policy File of %s has no audit that shows its budgets to hold. "
						% node.name
					)
					+ "Audit its run in the Safe RL panel, and press Use this policy."
				)
			)
		for method in _find_missing_overrides(node):
			warnings.append(
				"%s needs %s(). Use Extend Script on it, and add that." % [node.name, method]
			)
	if sync.budgets.is_empty():
		warnings.append("There is no budget. Under Budgets in the inspector, press Add Budget.")
	var charged_names := SafeSceneScan.find_cost_names(sync)
	for budgets: Variant in [sync.budgets] + sync.budget_presets.values():
		if budgets is not Dictionary:
			warnings.append(
				"Each budget preset must be a Dictionary of budgets, not %s." % [budgets]
			)
			continue
		for cost_name: Variant in budgets:
			warnings.append_array(
				_get_budget_warnings(cost_name, budgets[cost_name], charged_names)
			)
	return warnings


static func _get_budget_warnings(
	cost_name: Variant, limit: Variant, charged_names: Array
) -> PackedStringArray:
	if cost_name is not String and cost_name is not StringName:
		return ["The budget %s needs a String as its key: the cost's name." % [cost_name]]
	if SafeBudgetFormat.parse_budget(limit).is_empty():
		var hint := 'Use a number such as 5, "5% of steps", "1% of episodes" or "at least 5".'
		return ['The budget for "%s" is "%s". %s' % [cost_name, limit, hint]]
	if str(cost_name) in charged_names:
		return []
	# The key POLICY/COST limits a cost for one policy name.
	var prefix := str(cost_name).left(str(cost_name).find("/") + 1)
	var base_name := str(cost_name).trim_prefix(prefix)
	for name: String in charged_names if base_name not in charged_names else []:
		if name.to_lower().similarity(base_name.to_lower()) > 0.7:
			return ['No node charges "%s". Rename the budget to "%s".' % [base_name, prefix + name]]
	return []


static func _find_missing_overrides(node: Node) -> Array:
	var script: Script = node.get_script()
	var user_source := ""
	while script and not script.get_global_name().begins_with("SafeAIController"):
		user_source += script.source_code
		script = script.get_base_script()
	if script == null:
		return []
	return REQUIRED_OVERRIDES.filter(
		func(method: String) -> bool: return "func " + method + "(" not in user_source
	)
