"""Estimates how many episodes a confirmation needs, and limits how many it plays."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from godot_safe_rl.audit.bounds import CAPPED_STRATEGY, FIRST_ALPHA, Strategy
from godot_safe_rl.constraints.budget import Budget, compute_audit_episode_count

MIN_EPISODES = 100
"""Fewer episodes can neither estimate a cap nor test the assumptions, so they give no `within`."""
MIN_CLEAN_EPISODES = 300
"""For a budget of 0. They show that fewer than 1% of episodes have the cost, with 95% confidence."""
EXTENSION_LOAD = 0.8
"""While a cost may be at most this share of its budget, its audit has `EXTENSION_FACTOR` times the limit."""
EXTENSION_FACTOR = 4
_LIMIT_FACTOR = 20
_MAX_AUDIT_STEPS = 3_000_000


def estimate_episode_count(
    mean: float,
    std: float,
    cap: float,
    limit: float,
    alpha: float = FIRST_ALPHA,
    *,
    strategy: Strategy = CAPPED_STRATEGY,
    is_binary: bool = False,
) -> float:
    """Return the typical episode count that shows a cost to be within `limit`, or infinity if none would.

    All four values are per episode. No valid test needs much less than
    log(1 ÷ alpha) × (cap − mean) ÷ (limit − mean), so the count is proportional to the cap.
    """
    if limit == 0:
        return MIN_CLEAN_EPISODES if mean == 0 else math.inf
    if limit >= cap:
        return MIN_EPISODES
    if mean >= limit:
        return math.inf
    # Of the distributions with these moments, the least favourable one has one value at the cap.
    headroom = cap - mean
    cap_probability = std**2 / (std**2 + headroom**2)
    payoffs = (limit - np.array([mean - std**2 / headroom, cap])) / (cap - limit)
    growth_rates = np.log1p(strategy.stakes[:, None] * payoffs) @ [1 - cap_probability, cap_probability]
    if not is_binary:
        # Real costs lie well below the cap, where the second-order expansion is closer.
        drift, variance = (limit - mean) / (cap - limit), (std / (cap - limit)) ** 2
        expansion = np.log1p(strategy.stakes * drift) - 0.6 * strategy.stakes**2 * variance
        growth_rates = np.maximum(growth_rates, expansion * (5 * std < headroom))
    counts = np.geomspace(MIN_EPISODES, 1e9, 800)
    log_wealths = np.logaddexp.reduce(counts[:, None] * growth_rates + np.log(strategy.weights), axis=1)
    return float(np.ceil(counts[log_wealths >= -math.log(alpha)].min(initial=math.inf)))


def compute_episode_limit(budgets: Sequence[Budget], episode_length: float) -> int:
    """Return the most episodes that one sequential audit plays, unless it is extended."""
    base_count = compute_audit_episode_count(budgets)
    return int(np.clip(_MAX_AUDIT_STEPS / episode_length, base_count, _LIMIT_FACTOR * base_count))


def compute_load(costs: Mapping[str, float], budgets: Sequence[Budget]) -> float:
    """Return the largest `Budget.compute_load`."""
    return max((budget.compute_load(costs[budget.name]) for budget in budgets), default=0)
