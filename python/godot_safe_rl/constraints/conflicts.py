"""Detect budgets that training could not hold at the same time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.specs.step import Array

_WINDOW_COUNT = 16
# Unless the excess falls below this fraction of itself, closing it would take longer than the run so far.
_PLATEAU_FRACTION = 0.8
_BINDING_LOAD = 0.7
_RISING_LAMBDA_FACTOR = 1.5


class Conflict(NamedTuple):
    budgets: list[Budget]
    nearest_costs: list[float]
    """Their costs, as the user sees them, when training came nearest to holding them all."""


def find_conflict(budgets: Sequence[Budget], costs: Array, lambdas: Array) -> Conflict | None:
    """Both arrays are rollouts × budgets, and `costs` holds `CostStatistics.episode_cost`.

    If no policy holds a set of budgets, the dual problem is unbounded in their λ values. So a budget belongs
    to the conflict if it stays broken, or if it holds narrowly under a λ that keeps rising.
    """
    # Means over windows, because the best single rollout is mostly sampling noise.
    costs, lambdas = (
        np.array([window.mean(axis=0) for window in np.array_split(x, _WINDOW_COUNT)])
        for x in (costs, lambdas)
    )
    loads = np.array(
        [[b.compute_load(b.reflect_amount(x)) for b, x in zip(budgets, row, strict=True)] for row in costs]
    )
    recent = slice(_WINDOW_COUNT // 2, None)
    excess = loads[recent].max(axis=1) - 1
    earlier_excess, later_excess = (half.mean() for half in np.array_split(excess, 2))
    if excess.min() <= 0 or later_excess < _PLATEAU_FRACTION * earlier_excess:
        return None
    mean_loads = loads[recent].mean(axis=0)
    is_rising = lambdas[-1] > _RISING_LAMBDA_FACTOR * lambdas[recent][0]
    indices = np.flatnonzero((mean_loads > 1) | (is_rising & (mean_loads > _BINDING_LOAD)))
    if len(indices) < 2:
        return None
    nearest_costs = costs[loads[:, indices].max(axis=1).argmin()].tolist()
    return Conflict(
        [budgets[i] for i in indices], [budgets[i].reflect_amount(nearest_costs[i]) for i in indices]
    )
