"""The mean reward and costs of an audit's episodes, by the range of each drawn parameter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.records import Audit
from godot_safe_rl.constraints.budget import Budget

_RANGE_COUNT = 4


class ParameterRange(NamedTuple):
    name: str
    low: float
    high: float
    episode_count: int
    reward: float
    costs: dict[str, float]
    """In each budget's unit. They are sample means, with no verdict."""


def summarise_parameters(audits: Sequence[Audit], budgets: Sequence[Budget]) -> list[ParameterRange]:
    """Divide the drawn values of each parameter into equal ranges. A fixed parameter has none."""
    samples = [audit.sample for audit in audits if audit.sample and audit.sample.parameters]
    if not samples:
        return []
    episodes = Episodes.concatenate([sample.episodes.to_episodes() for sample in samples])
    drawn = [s.parameters.get(index, {}) for s in samples for index in range(len(s.episodes.rewards))]
    terms = {budget.name: episodes.get_ratio_terms(budget.name, budget.unit) for budget in budgets}
    ranges = []
    for name in sorted({name for values in drawn for name in values}):
        values = np.array([episode_values.get(name, np.nan) for episode_values in drawn])
        edges = np.linspace(np.nanmin(values), np.nanmax(values), _RANGE_COUNT + 1)
        if edges[0] == edges[-1]:
            continue
        indices = np.where(np.isnan(values), -1, np.digitize(values, edges[1:-1]))
        for index in np.unique(indices[indices >= 0]):
            rows = indices == index
            costs = {cost: float(n[rows].sum() / d[rows].sum()) for cost, (n, d) in terms.items()}
            reward = float(episodes.rewards[rows].mean())
            ranges.append(
                ParameterRange(name, edges[index], edges[index + 1], int(rows.sum()), reward, costs)
            )
    return ranges
