"""Estimate each budgeted cost of the current policy from training rollouts."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from godot_safe_rl.constraints.accounting import LifeTable
from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.constraints.meter import CostMeasurement, CostMeter
from godot_safe_rl.specs.step import Array

_SCALE_DECAY = 0.95
_VIOLATION_WINDOW = 16
_EVENT_HORIZON_FACTOR, _MAX_EVENT_HORIZON = 1.5, 100


class CostStatistics(NamedTuple):
    """The estimates for one budgeted cost, as an upper bound: compare them with `Budget.upper_limit`."""

    episode_cost: float
    """In the budget's unit, after `Budget.reflect_amount`. It is 0 or more."""
    variation: float
    """The coefficient of variation of the episode cost."""
    exchange_rate: float
    """A typical step's reward ÷ a typical violating step's cost: the natural scale of λ."""
    standard_error: float = 0.0
    reward_scale: float = math.inf
    """The magnitude of an episode's rewards, or for a share of steps, of a step's."""
    floor: float = 0.0
    """The part of `episode_cost` that every step has been charged, whatever its action."""


class Rollout(NamedTuple):
    """Consecutive steps of every agent. Each array is steps × agents, and `costs` adds × budgets."""

    rewards: Array
    costs: Array
    dones: Array
    active: Array
    """False for a step that belongs to no episode, such as a wait for a respawn."""


class CostEstimator:
    """`episode_starts` is true for each agent that is about to begin an episode."""

    def __init__(self, budgets: Sequence[Budget], episode_starts: Array, min_window_size: int = 16) -> None:
        self._budgets = budgets
        self.has_lower_bound = any(budget.is_lower_bound for budget in budgets)
        self.meter = CostMeter(budgets, len(episode_starts))
        # Its columns are the reward, each budget's amount, and the step count.
        self._life_table = LifeTable(episode_starts, 2 + len(budgets), min_window_size)
        # Exponentially decayed sums for the reward and each cost: of magnitudes, and of the steps counted.
        self._magnitudes = np.zeros(1 + len(budgets))
        self._counts = np.zeros(1 + len(budgets))
        self._minima, self._maxima = np.full(1 + len(budgets), np.inf), np.full(1 + len(budgets), -np.inf)
        # The constant part of the reward and of each cost.
        self._offsets = np.zeros(1 + len(budgets))
        self.removable_offsets = self._offsets
        """Those offsets, while all episodes have one length. Subtracting them then changes no preference."""
        self.has_offset_jumped = np.zeros(1 + len(budgets), dtype=bool)
        """Whether the last rollout changed each of them by more than its signal's whole range."""
        self.episode_length = 1.0
        self.episode_reward = 0.0
        self.episode_costs: list[float] = []
        """Each budget's mean in its unit, as the user sees it. It is empty before the first rollout."""
        self._step_reward = 0.0
        self.statistics: list[CostStatistics] = []
        """An entry for each budget, or empty before the first rollout."""

    @property
    def is_extrapolated(self) -> bool:
        """Whether too few episodes have ended to know their length, so that the estimates assume one."""
        return not self._life_table.is_complete

    @property
    def has_reward(self) -> bool:
        """Whether any step has had a reward other than 0."""
        return self._step_reward > 0

    @property
    def reward_scale(self) -> float:
        """The magnitude of an episode's rewards. Without any reward, it is 1 for each step."""
        return (self._step_reward or 1.0) * self.episode_length

    @property
    def min_horizon(self) -> float:
        """The shortest 1/(1 − γ) that suits the budgets, in steps.

        A lower bound on a share of episodes counts a late event like an early one. Under a short horizon, a
        policy gives up on the episodes in which the event is far away.
        """
        needs_event = any(b.is_lower_bound and b.unit is Unit.SHARE_OF_EPISODES for b in self._budgets)
        return min(_EVENT_HORIZON_FACTOR * self.episode_length, _MAX_EVENT_HORIZON) if needs_event else 1.0

    @property
    def max_episode_amounts(self) -> Array:
        """Each budget's largest total in one episode, in the unit of an audit's cap."""
        totals = self._life_table.max_totals
        return np.where([b.is_capped_by_length for b in self._budgets], totals[-1], totals[1:-1])

    def add_rollout(self, rollout: Rollout) -> CostMeasurement:
        measurement = self.meter.measure_rollout(rollout.costs, rollout.dones)
        amounts = np.dstack([rollout.rewards, measurement.amounts, rollout.active])
        self._life_table.add_rollout(amounts, rollout.dones, rollout.active)
        if step_count := np.count_nonzero(rollout.active):
            signals = amounts[rollout.active][:, :-1]
            self._update_offsets(signals)
            deviations = np.abs(signals - self._offsets)
            exchange_rates = self._update_exchange_rates(
                deviations.sum(axis=0), np.append(step_count, np.count_nonzero(deviations[:, 1:], axis=0))
            )
            means = self._estimate_means(amounts.sum(axis=(0, 1)) / step_count)
            self.episode_reward, *totals, self.episode_length = means.tolist()
            recent_totals = means[None] if self.is_extrapolated else self._life_table.get_recent_totals()
            has_fixed_length = not self.is_extrapolated and np.ptp(recent_totals[:, -1]) == 0
            offsets = np.append(1, self.meter.signs) * self._offsets * has_fixed_length
            self.has_offset_jumped = np.abs(offsets - self.removable_offsets) > self._maxima - self._minima
            self.removable_offsets = offsets
            episode_count = step_count / self.episode_length
            self.episode_costs = [
                self._estimate_cost(index, total, episode_count) for index, total in enumerate(totals)
            ]
            self.statistics = [
                self._compute_statistics(index, recent_totals, episode_count, exchange_rate)
                for index, exchange_rate in enumerate(exchange_rates)
            ]
        self.meter.commit_rollout(rollout.costs, rollout.dones)
        self.meter.update_repeat_weights(self.episode_costs)
        return measurement

    def state_dict(self) -> dict[str, Array]:
        state = {
            "magnitudes": self._magnitudes,
            "counts": self._counts,
            "evidence": np.array(self.statistics),
            "step_reward": np.array([self._step_reward]),
            "episode_costs": np.array(self.episode_costs),
        }
        if self.statistics:
            state["offsets"] = np.array([self._minima, self._maxima, self._offsets, self.removable_offsets])
        return self._life_table.state_dict() | state

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        self._life_table.load_state_dict(state)
        self._magnitudes[:], self._counts[:] = state["magnitudes"], state["counts"]
        if "offsets" in state:
            offsets = state["offsets"].reshape(4, len(self._counts))
            self._minima, self._maxima, self._offsets, self.removable_offsets = offsets
        self.statistics = [CostStatistics(*row) for row in state["evidence"].tolist()]
        # An older checkpoint lacks these entries, and has no lower bound.
        self._step_reward = float(state.get("step_reward", np.zeros(1)).item())
        costs = state.get("episode_costs", np.array([item.episode_cost for item in self.statistics]))
        self.episode_costs = costs.reshape(len(self.statistics)).tolist()
        self.meter.update_repeat_weights(self.episode_costs)

    def _update_offsets(self, signals: Array) -> None:
        """A cost's offset is its minimum. The reward has one only if its whole range is far from 0."""
        self._minima = np.minimum(self._minima, signals.min(axis=0))
        self._maxima = np.maximum(self._maxima, signals.max(axis=0))
        ranges = self._maxima - self._minima
        has_reward_offset = abs(np.clip(0, self._minima[0], self._maxima[0])) > ranges[0]
        # The first mean, because a moving offset would keep changing the critics' targets.
        reward_offset = has_reward_offset * (self._offsets[0] or signals[:, 0].mean())
        self._offsets = np.append(reward_offset, self._minima[1:]) * (ranges > 0)

    def _estimate_means(self, step_means: Array) -> Array:
        """Return the life table's columns. `step_means` has them for one step of the latest rollout."""
        means = self._life_table.estimate_means()
        if self.is_extrapolated:
            # Without new episodes, the table's early rows describe an old policy. So use the latest rate.
            length = max(1.0, means[-1] + self._life_table.estimate_remaining_steps())
            is_episode_share = [False, *(b.unit is Unit.SHARE_OF_EPISODES for b in self._budgets), False]
            means = np.where(is_episode_share, means, step_means * length)
        # The rows of rare ages never decay to exactly 0, which is the only cost that a limit of 0 accepts.
        has_stopped = np.array([False, *(b.limit == 0 for b in self._budgets), False]) & (step_means == 0)
        return np.where(has_stopped, 0.0, means)

    def _estimate_cost(self, index: int, mean_total: float, episode_count: float) -> float:
        """Convert `mean_total` to the budget's unit. `episode_count` is the latest rollout's size."""
        budget = self._budgets[index]
        if budget.unit is Unit.PER_EPISODE:
            return mean_total
        if budget.is_lower_bound and budget.limit == 1 and self._has_cost_throughout(index, episode_count):
            # The mirror of a limit of 0: the table's estimate never reaches exactly 1.
            return 1.0
        if budget.unit is Unit.SHARE_OF_STEPS:
            return mean_total / self.episode_length
        if not (budget.upper_limit and self.episode_costs):
            return mean_total
        # A rollout may contain no violation of a small share, so average over several violations.
        previous, previous_share = self.episode_costs[index], self.statistics[index].episode_cost
        weight = min(1.0, episode_count * max(previous_share, budget.upper_limit) / _VIOLATION_WINDOW)
        return previous + (mean_total - previous) * weight

    def _has_cost_throughout(self, index: int, episode_count: float) -> bool:
        """Whether each of the latest finished episodes had the cost, for a share of steps on each step."""
        window_size = max(self._life_table.window_size, math.ceil(episode_count))
        totals = self._life_table.get_recent_totals()[-window_size:]
        is_step_share = self._budgets[index].unit is Unit.SHARE_OF_STEPS
        return len(totals) > 0 and bool(
            (totals[:, 1 + index] == (totals[:, -1] if is_step_share else 1)).all()
        )

    def _compute_statistics(
        self, index: int, recent_totals: Array, episode_count: float, exchange_rate: float
    ) -> CostStatistics:
        budget, totals, lengths = self._budgets[index], recent_totals[:, 1 + index], recent_totals[:, -1]
        cost, limit = max(0.0, budget.reflect_amount(self.episode_costs[index])), budget.upper_limit
        if budget.unit is Unit.SHARE_OF_EPISODES and limit:
            # An episode's reward exceeds a step's, but an untrained policy has little reward to lose.
            exchange_rate *= math.sqrt(self.episode_length)
            variation, standard_error = math.sqrt(1 / limit - 1), cost / math.sqrt(_VIOLATION_WINDOW)
            return CostStatistics(cost, variation, exchange_rate, standard_error, self.reward_scale)
        reward_scale, std, mean = self.reward_scale, totals.std(), budget.reflect_amount(totals.mean())
        if budget.unit is Unit.SHARE_OF_STEPS:
            share, reward_scale = totals.sum() / lengths.sum(), reward_scale / self.episode_length
            std, mean = np.std(totals - lengths * share), budget.reflect_amount(share) * lengths.mean()
        variation = float(std / mean) if mean > 0 else 0.0
        standard_error = cost * variation / math.sqrt(max(episode_count, self._life_table.window_size))
        floor = float(self._offsets[1 + index] * self.episode_length)
        # A floor above the limit would decide the budget alone, so assume that it can be avoided.
        floor = floor if budget.unit is Unit.PER_EPISODE and floor < limit else 0.0
        return CostStatistics(cost, variation, exchange_rate, standard_error, reward_scale, floor)

    def _update_exchange_rates(self, magnitudes: Array, counts: Array) -> list[float]:
        is_observed = magnitudes > 0
        self._magnitudes[is_observed] = _SCALE_DECAY * self._magnitudes[is_observed] + magnitudes[is_observed]
        self._counts[is_observed] = _SCALE_DECAY * self._counts[is_observed] + counts[is_observed]
        reward, *costs = (self._magnitudes / np.maximum(self._counts, 1)).tolist()
        # Beside a lower bound the reward may be only a penalty, which vanishes when the agent stands still.
        # The scale of λ would vanish with it, so it follows the largest magnitude so far.
        self._step_reward = max(reward, self._step_reward * self.has_lower_bound)
        # With no reward yet, every λ above 0 gives the same policy. With no cost yet, λ has no effect.
        return [(self._step_reward or 1.0) / (cost or 1.0) for cost in costs]
