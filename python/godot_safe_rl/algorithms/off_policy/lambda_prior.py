"""The λ that off-policy training starts from, before feedback from the costs takes over."""

from godot_safe_rl.constraints.budget import Unit
from godot_safe_rl.constraints.tracker import ConstraintTracker

_ELASTICITY = 0.025
"""The assumed fraction of the reward that doubling a budget would add."""
_MIN_ALLOWANCE_FRACTION = 0.02


def compute_prior_lambdas(constraints: ConstraintTracker, reward_scale: float) -> dict[str, float]:
    """Price each whole budget at a fixed fraction of `reward_scale`, which is per episode.

    A lower bound may be the whole task, with a reward that is only a penalty on effort. So what it requires
    is priced at all of the reward's magnitude, which does not depend on any gain over random play.
    """
    estimator, lambdas = constraints.estimator, {}
    if estimator.has_lower_bound:
        reward_scale = max(reward_scale, estimator.reward_scale)
    for budget, item in zip(constraints.budgets, estimator.statistics, strict=False):
        amount = budget.limit - item.floor
        if not budget.is_lower_bound:
            # A budget near 0 would give an unbounded λ, so it counts as a fraction of the current cost.
            amount = max(amount, _MIN_ALLOWANCE_FRACTION * (item.episode_cost - item.floor))
        if budget.unit is Unit.SHARE_OF_STEPS:
            amount *= estimator.episode_length
        if amount > 0:
            lambdas[budget.name] = (1.0 if budget.is_lower_bound else _ELASTICITY) * reward_scale / amount
    return lambdas
