"""Tests that episodes are independent and identically distributed, as the bounds assume.

Each test ranks the costs, screens with an asymptotic p-value, and confirms by permutation, because the
asymptotic value is far too small when few episodes have a cost.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import chdtrc

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.specs.step import Array

SamplingUnit = Literal["episode", "round", "agent", "launch"]
"""What is independent. A round is the n-th episodes of all agents in one game process."""

_SCREENING_P_VALUE = 1e-4
_PERMUTATION_COUNT = 1999
# Above this count or share of episodes outside the commonest value, the asymptotic p-value is accurate.
_ASYMPTOTIC_COUNT, _ASYMPTOTIC_SHARE = 1000, 0.4
_MAX_PERMUTED_VALUES = 20_000_000


def get_group_labels(episodes: Episodes, unit: SamplingUnit) -> Array:
    """Return the index of each episode's sampling unit."""
    identifiers = {
        "episode": np.arange(len(episodes)),
        "round": episodes.launches * (episodes.indices.max() + 1) + episodes.indices,
        "agent": episodes.agents,
        "launch": episodes.launches,
    }[unit]
    labels: Array = np.unique(identifiers, return_inverse=True)[1]
    return labels


def find_sampling_unit(episodes: Episodes, values: Array) -> SamplingUnit:
    """Return the smallest unit between which `values` show no dependence."""
    by_round, by_agent = (get_group_labels(episodes, unit) for unit in ("round", "agent"))
    is_shared_by_round, is_shared_by_agent = (differs_by_group(values, x) for x in (by_round, by_agent))
    if is_shared_by_round and is_shared_by_agent:
        # Either effect can imitate the other, so each is tested again with the other removed.
        is_shared_by_round, is_shared_by_agent = (
            differs_by_group(values - compute_group_means(values, other)[other], labels)
            for labels, other in ((by_round, by_agent), (by_agent, by_round))
        )
    if is_shared_by_round and is_shared_by_agent:
        return "launch"
    # Rounds or agents that differ make launches differ too, so the launches are compared on their means.
    unit: SamplingUnit = "round" if is_shared_by_round else "agent" if is_shared_by_agent else "episode"
    labels = get_group_labels(episodes, unit)
    launches = np.rint(compute_group_means(get_group_labels(episodes, "launch"), labels)).astype(int)
    return "launch" if differs_by_group(compute_group_means(values, labels), launches) else unit


def has_drift(episodes: Episodes, values: Array, unit: SamplingUnit) -> bool:
    """Whether `values` trend with an agent's episode count. A different first episode alone is no trend."""
    # Episodes that share an outcome count once.
    labels = get_group_labels(episodes, "round" if unit in ("round", "launch") else "episode")
    indices, values = compute_group_means(episodes.indices, labels), compute_group_means(values, labels)
    indices, values = indices[indices > 0], values[indices > 0]
    if len(indices) == 0 or indices.min() == indices.max():
        return False
    centred = indices - indices.mean()
    return _is_significant(values, lambda scores: float((centred @ scores) ** 2 / (centred @ centred)), 1)


def compute_group_means(values: Array, labels: Array) -> Array:
    means: Array = np.bincount(labels, values) / np.bincount(labels)
    return means


def differs_by_group(values: Array, labels: Array) -> bool:
    """The Kruskal-Wallis test."""
    sizes = np.bincount(labels)
    if not 1 < len(sizes) < len(values):
        return False
    return _is_significant(
        values, lambda scores: float((np.bincount(labels, scores) ** 2 / sizes).sum()), len(sizes) - 1
    )


def _is_significant(values: Array, compute_statistic: Callable[[Array], float], degrees: int) -> bool:
    """`compute_statistic` maps standardised ranks to a chi-square with `degrees` degrees of freedom."""
    # Rounding errors, such as those of a running total, must not distinguish equal costs.
    rounded = np.round(values / (np.abs(values).max() or 1), 6)
    _, inverse, counts = np.unique(rounded, return_inverse=True, return_counts=True)
    if len(counts) < 2:
        return False
    ranks = (np.cumsum(counts) - counts / 2)[inverse]
    scores = (ranks - ranks.mean()) / ranks.std()
    statistic = compute_statistic(scores)
    if chdtrc(degrees, statistic) > _SCREENING_P_VALUE:
        return False
    if len(values) - counts.max() > min(_ASYMPTOTIC_COUNT, _ASYMPTOTIC_SHARE * len(values)):
        return True
    rng = np.random.default_rng(0)
    permutation_count = int(np.clip(_MAX_PERMUTED_VALUES // len(values), 199, _PERMUTATION_COUNT))
    return all(
        compute_statistic(rng.permutation(scores)) < statistic - 1e-9 for _ in range(permutation_count)
    )
