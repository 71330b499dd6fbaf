"""Convert a rollout's costs to each budget's unit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.specs.step import Array


class CostMeasurement(NamedTuple):
    """Each array is steps × agents × budgets. A step's penalty is λ · `weights` · `signals`."""

    amounts: Array
    """The cost itself, 1 for a violating step, or 1 for an episode's first violating step."""
    signals: Array
    """The cost, or 1 for a violating step. For a share p of steps, p is subtracted from every step.

    Under a lower bound it is negated, so that every learner minimises every signal.
    """
    discounts: Array
    """The weight of the rest of the episode after this step. It is 1, except for a share of episodes."""
    weights: Array
    """The product of the episode's earlier `discounts`."""


class CostMeter:
    """Counts the violations in each running episode, which a share of episodes depends on.

    That share counts only an episode's first violation, so it has no gradient while nearly every episode
    violates. Each repeated violation therefore weighs w times the previous one, where w is 1 when all
    episodes violate, and falls to 0 at the budget. Under a lower bound w is 0, since a policy must not gain
    from repeating the cost in episodes that already count.
    """

    def __init__(self, budgets: Sequence[Budget], agent_count: int) -> None:
        self._limits = np.array([budget.limit for budget in budgets])
        self.signs = np.array([budget.sign for budget in budgets])
        self._is_step_share = np.array([b.unit is Unit.SHARE_OF_STEPS for b in budgets], dtype=bool)
        self._is_episode_share = np.array([b.unit is Unit.SHARE_OF_EPISODES for b in budgets], dtype=bool)
        self._violation_counts = np.zeros((agent_count, len(budgets)), dtype=int)
        self._repeat_weights = 1.0 * (self.signs > 0)

    def measure_rollout(self, costs: Array, dones: Array) -> CostMeasurement:
        """Measure the next rollout, without changing the meter's state."""
        earlier_counts = self._count_violations(costs, dones)[:-1]
        signals, discounts = self.compute_signals(costs, dones)
        amounts = self._to_amounts(costs)
        weights = self._repeat_weights**earlier_counts
        return CostMeasurement(amounts * (earlier_counts == 0), signals, discounts, weights)

    def compute_signals(self, costs: Array, dones: Array) -> tuple[Array, Array]:
        """Return the `signals` and `discounts` of any steps, which need not be consecutive."""
        # Bootstrapping past a time limit would estimate whether an endless episode ever violates.
        is_terminal = self._is_episode_share & dones[..., None]
        discounts = np.where(self._is_episode_share & (costs > 0), self._repeat_weights, 1.0) * ~is_terminal
        return self.signs * (self._to_amounts(costs) - self._limits * self._is_step_share), discounts

    def compute_min_values(self, horizon: float) -> Array:
        """Return the lowest discounted sum of each signal, for a discount factor of 1 − 1/`horizon`."""
        return np.select(
            [self._is_step_share, self.signs > 0, self._is_episode_share],
            [-horizon * np.where(self.signs > 0, self._limits, 1 - self._limits), 0.0, -1.0],
            -np.inf,
        )

    def commit_rollout(self, costs: Array, dones: Array) -> None:
        """Advance the violation counts to the end of this rollout."""
        self._violation_counts = self._count_violations(costs, dones)[-1]

    def update_repeat_weights(self, episode_costs: Sequence[float]) -> None:
        """`episode_costs` has each budget's estimate in its unit, or is empty while those are unknown."""
        if episode_costs:
            excess = episode_costs - self._limits
            self._repeat_weights = np.clip(excess / np.maximum(1 - self._limits, 1e-9), 0, self.signs > 0)

    def _to_amounts(self, costs: Array) -> Array:
        return np.where(self._is_step_share | self._is_episode_share, costs > 0, costs)

    def _count_violations(self, costs: Array, dones: Array) -> Array:
        """Return the running episodes' violation counts before each step, and after the last."""
        counts = np.zeros((len(costs) + 1, *self._violation_counts.shape), dtype=int)
        if self._is_episode_share.any():
            counts[0] = self._violation_counts
            for step, violates in enumerate(self._is_episode_share & (costs > 0)):
                counts[step + 1] = (counts[step] + violates) * ~dones[step, :, None]
        return counts
