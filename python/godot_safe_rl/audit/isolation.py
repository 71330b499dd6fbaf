"""Tests whether an agent's episodes are the same among many agents as alone."""

import numpy as np
from pydantic import BaseModel

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.specs.step import Array

MIN_EPISODES = 6
"""Against 32 others, fewer episodes could barely reach the significance level."""
FALSE_ALARM_RATE = 0.001
"""For all the measures together, if the episodes are independent."""
MAX_EPISODES = 128
_PERMUTATION_COUNT = 30_000
# Arenas far from the origin round differently, which is a consistent difference but a harmless one.
_MIN_RELATIVE_DIFFERENCE = 0.01


class Difference(BaseModel):
    """A measure's mean per episode."""

    measure: str
    alone: float
    among_many: float


def find_differences(alone: Episodes, among_many: Episodes, seed: int) -> list[Difference]:
    """Return the measures that differ, by a permutation test on ranks with a Bonferroni correction."""
    samples = {
        "length": (alone.lengths, among_many.lengths),
        "reward": (alone.rewards, among_many.rewards),
    }
    for name in among_many.costs | alone.costs:
        samples[f"cost {name!r}"] = (alone.get_costs(name), among_many.get_costs(name))
    rng, differences = np.random.default_rng(seed), []
    for measure, (first, second) in samples.items():
        means = float(first.mean()), float(second.mean())
        if abs(means[0] - means[1]) <= _MIN_RELATIVE_DIFFERENCE * np.abs(means).max():
            continue
        p_value = compute_p_value(first[:MAX_EPISODES], second[:MAX_EPISODES], rng)
        if p_value <= FALSE_ALARM_RATE / len(samples):
            differences.append(Difference(measure=measure, alone=means[0], among_many=means[1]))
    return differences


def compute_p_value(first: Array, second: Array, rng: np.random.Generator) -> float:
    """Return the two-sided p-value of `first`'s rank sum. It is valid for any distribution, with ties."""
    values = np.concatenate([first, second])
    # Twice the centred mid-rank, which is an integer.
    ranks = np.sign(values[:, None] - values).sum(axis=1).astype(np.int16)
    permutations = rng.permuted(np.tile(ranks, (_PERMUTATION_COUNT, 1)), axis=1)
    statistics = np.abs(permutations[:, : len(first)].sum(axis=1))
    extreme_count = np.count_nonzero(statistics >= abs(ranks[: len(first)].sum()))
    return float((extreme_count + 1) / (_PERMUTATION_COUNT + 1))
