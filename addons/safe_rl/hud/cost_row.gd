extends VBoxContainer
## Shows one cost: its mean against the budget, its total in this episode, and the trainer's λ.

const SafeBudgetFormat := preload("../costs/budget_format.gd")

const WITHIN_BUDGET_COLOR := Color(0.3, 0.85, 0.55)
const BROKEN_BUDGET_COLOR := Color(1.0, 0.36, 0.3)


## [param mean] is in the unit of [param status], or null while it is unknown. A budget limits the
## mean, so [param episode_cost] never colours the bar.
func show_cost(cost_name: String, episode_cost: float, mean: Variant, status: Dictionary) -> void:
	var is_per_episode: bool = status["unit"] == "per_episode"
	var is_allowance := is_per_episode and not SafeBudgetFormat.is_lower_bound(status)
	var fields := [
		cost_name,
		SafeBudgetFormat.format_value(mean, status["unit"]),
		SafeBudgetFormat.format_budget(status) + (" per episode" if is_per_episode else "")
	]
	$Mean.text = ("%s  %s of %s" if is_allowance else "%s  %s, budget %s") % fields
	var amount: float = 0.0 if mean == null else mean
	$Bar.value = amount / status["budget"] if status["budget"] > 0.0 else signf(amount)
	$Bar.get_theme_stylebox("fill").bg_color = (
		BROKEN_BUDGET_COLOR if SafeBudgetFormat.is_violated(status, amount) else WITHIN_BUDGET_COLOR
	)
	$Details.text = "this episode " + SafeBudgetFormat.format_value(episode_cost)
	if status.has("lambda"):
		$Details.text += "     λ " + SafeBudgetFormat.format_value(status["lambda"])
