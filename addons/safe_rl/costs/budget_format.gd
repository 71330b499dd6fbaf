extends RefCounted
## Parses and formats a budget in the user's notation: 5, "5% of steps" or "1% of episodes",
## after "at least" for a lower bound.

const DIRECTION_PATTERN := r"(?is)^\s*at\s+(least|most)\s(.*)$"
const SHARE_PATTERN := r"(?i)^([^%]*)%\s*(?:of\s*)?(step|episode)s?\s*$"


## Returns [code]budget[/code], [code]unit[/code] and [code]direction[/code] as in a trainer status,
## or an empty dictionary if [param limit] is invalid.
static func parse_budget(limit: Variant) -> Dictionary:
	var prefix_match := RegEx.create_from_string(DIRECTION_PATTERN).search(str(limit))
	var direction := "at_" + prefix_match.get_string(1).to_lower() if prefix_match else "at_most"
	var amount := prefix_match.get_string(2) if prefix_match else str(limit)
	var share_match := RegEx.create_from_string(SHARE_PATTERN).search(amount)
	var number := (share_match.get_string(1) if share_match else amount).strip_edges()
	if not number.is_valid_float() or number.to_float() < 0.0:
		return {}
	if not share_match:
		return {"budget": number.to_float(), "unit": "per_episode", "direction": direction}
	if number.to_float() > 100.0:
		return {}
	var unit := "share_of_%ss" % share_match.get_string(2).to_lower()
	return {"budget": number.to_float() / 100.0, "unit": unit, "direction": direction}


static func is_lower_bound(status: Dictionary) -> bool:
	return status.get("direction") == "at_least"


## Whether [param amount], in the budget's unit, breaks the limit in [param status].
static func is_violated(status: Dictionary, amount: float) -> bool:
	return amount < status["budget"] if is_lower_bound(status) else amount > status["budget"]


## Formats [param value] in [param unit] to three significant digits, and null as an ellipsis.
static func format_value(value: Variant, unit := "per_episode") -> String:
	if value == null:
		return "…"
	if unit != "per_episode":
		return format_value(100.0 * value) + "%"
	var decimals := 2 - floori(log(absf(value)) / log(10.0)) if value else 0
	return String.num(value, clampi(decimals, 0, 8)).trim_suffix(".0")


## Formats the limit in [param status] with its unit, such as "at least 5% of steps".
static func format_budget(status: Dictionary) -> String:
	var unit: String = status["unit"]
	var suffix := "" if unit == "per_episode" else " of " + unit.trim_prefix("share_of_")
	var prefix := "at least " if is_lower_bound(status) else ""
	return prefix + format_value(status["budget"], unit) + suffix
