"""Derives a budget's verdict from episodes."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from godot_safe_rl.audit import assumptions, bounds, support
from godot_safe_rl.audit.caps import CapSources
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.evaluation import CostEstimate, Tail, Verdict
from godot_safe_rl.audit.planning import (
    EXTENSION_LOAD,
    MIN_CLEAN_EPISODES,
    MIN_EPISODES,
    estimate_episode_count,
)
from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.defaults import AUDIT_EPISODES

# An audit of more than 10,000 times the size is not considered.
_MAX_REPLICATION = 1e4
# With fewer rounds than this, drift cannot be told from rounds that differ at random.
_MIN_SAMPLING_UNITS = 32
_EXTENSION_STANDARD_ERRORS = 3


class BudgetTest:
    """The sequential test of one budget. `within` for all budgets is an intersection-union test, so each
    is tested at the full `alpha`.

    A lower bound is tested as an upper bound on the shortfall: the most that an episode could have of the
    cost, less what it has.
    """

    def __init__(
        self,
        episodes: Episodes,
        budget: Budget,
        caps: CapSources | None = None,
        alpha: float = bounds.FIRST_ALPHA,
        *,
        has_obstacle: bool = False,
        requires_support: bool = False,
    ) -> None:
        """`has_obstacle` rules out `within`. `requires_support` does so below `min_default_episodes`."""
        self._episodes, self.budget, self._caps = episodes, budget, caps or CapSources()
        self._requires_support = requires_support
        self.cap = self._caps.resolve_cap(budget, episodes)
        self._alpha = alpha * self.cap.alpha_share
        amounts, lengths = episodes.get_ratio_terms(budget.name, budget.unit)
        self._cap = self.cap.value
        if budget.is_lower_bound and budget.unit is Unit.PER_EPISODE:
            # A limit above the cap leaves every episode with a shortfall, and allows none.
            self._cap = max(self._cap, budget.limit)
        self._max_ratio = self._cap if budget.unit is Unit.PER_EPISODE else 1.0
        self._limit = self._convert_ratio(budget.limit)
        self._amounts = self._max_ratio * lengths - amounts if budget.is_lower_bound else amounts
        amounts = self._amounts.clip(0, self._cap)
        self.sampling_unit = assumptions.find_sampling_unit(episodes, amounts / lengths)
        self.has_drift = assumptions.has_drift(episodes, amounts / lengths, self.sampling_unit)
        self.is_blocked = has_obstacle or self.has_drift
        labels = assumptions.get_group_labels(episodes, self.sampling_unit)
        self.unit_count = int(labels.max()) + 1
        self._sample = bounds.RatioSample(
            assumptions.compute_group_means(amounts, labels).clip(0, self._cap),
            assumptions.compute_group_means(lengths, labels),
            np.ones(self.unit_count),
            self._cap,
            self._max_ratio,
            _select_strategy(budget),
        )

    @cached_property
    def verdict(self) -> Verdict:
        return self._get_verdict(1)

    @property
    def min_default_episodes(self) -> float:
        """A budget of 0 and an unproven cap rest on what was not seen, which takes a large sample."""
        return self._compute_min_episodes(1)

    @property
    def base_episodes(self) -> float:
        """The episodes that this audit needs behind any unproven cap. It is negative if training suffices."""
        return support.compute_base_support(self._episodes.lengths.mean()) - self.cap.prior_episodes

    @cached_property
    def tail_episodes(self) -> float:
        """The episodes that this audit needs because its cost is rare or nearly constant, or 0."""
        if self._limit == 0 or math.isinf(self.cap.prior_episodes):
            return 0
        if self._varied_count >= support.MIN_VARIED_EPISODES:
            return 0
        *_, limit = self._moments
        count = support.compute_tail_support(self._caps.estimate_max_cost(self.budget, self._episodes), limit)
        return max(0, count - max(0, self.cap.prior_episodes - self._caps.stale_episodes))

    def estimate_required_episodes(self, standard_errors: float = 0) -> float:
        """The total episodes that would show `within`, if the true mean were so far above the sample's."""
        mean, std, limit = self._moments
        shift = standard_errors * std / math.sqrt(self.unit_count) * (limit > 0)
        return self._estimate_episodes_at(mean + shift, std)

    def estimate_extended_episodes(self) -> float:
        """The same if the mean is at most `EXTENSION_LOAD` of the budget. Infinite if that is implausible."""
        mean, std, limit = self._moments
        length = float(self._sample.denominators.mean())
        target = max(0.0, limit - (1 - EXTENSION_LOAD) * self.budget.upper_limit * length)
        if mean <= target:
            return self._estimate_episodes_at(mean, std)
        if mean - _EXTENSION_STANDARD_ERRORS * std / math.sqrt(self.unit_count) > target:
            return math.inf
        # The variance of a rare cost is proportional to its frequency.
        return self._estimate_episodes_at(target, std * math.sqrt(target / mean))

    def estimate_additional_episodes(self) -> int | None:
        """The further episodes that would decide either way, if they had the same distribution."""
        low, high = 1.0, _MAX_REPLICATION
        if self.verdict != "undecided" or self._get_verdict(high) == "undecided":
            return None
        while high > 1.02 * low:
            middle = math.sqrt(low * high)
            low, high = (middle, high) if self._get_verdict(middle) == "undecided" else (low, middle)
        return math.ceil(float(f"{len(self._episodes) * (high - 1):.2g}"))

    def summarise(self) -> CostEstimate:
        episodes, budget = self._episodes, self.budget
        mean = episodes.compute_mean_cost(budget.name, budget.unit)
        low, high = sorted(map(self._convert_ratio, self._sample.compute_interval(self._alpha)))
        prior_episodes = self.cap.prior_episodes
        return CostEstimate(
            mean=mean,
            low=min(low, mean),
            high=max(high, mean),
            budget=budget.limit,
            unit=budget.unit,
            direction=budget.direction,
            verdict=self.verdict,
            more_episodes=None if self.is_blocked else self.estimate_additional_episodes(),
            cap=self.cap.value,
            cap_is_declared=self.cap.source == "declared",
            cap_source=self.cap.source,
            cap_training_episodes=None if math.isinf(prior_episodes) else int(prior_episodes),
            exceeded_cap=self.cap.exceeded_declaration,
            sampling_unit=self.sampling_unit,
            has_drift=self.has_drift,
            violation_rate=episodes.compute_mean_cost(budget.name, Unit.SHARE_OF_STEPS),
            tail=_compute_tail(episodes, budget),
        )

    def _convert_ratio(self, ratio: float) -> float:
        """Convert between the cost and the tested quantity, in the budget's unit. It is its own inverse."""
        return self._max_ratio - ratio if self.budget.is_lower_bound else ratio

    @cached_property
    def _moments(self) -> tuple[float, float, float]:
        """The mean, the standard deviation and the budget, all per episode."""
        sample = self._sample
        length = float(sample.denominators.mean())
        std = float((sample.numerators - sample.mean * sample.denominators).std())
        return sample.mean * length, std, self._limit * length

    @cached_property
    def _varied_count(self) -> int:
        return int(support.is_varied(self._amounts, float(np.median(self._amounts))).sum())

    def _compute_min_episodes(self, replication: float) -> float:
        if self._limit == 0:
            return AUDIT_EPISODES
        is_varied = replication * self._varied_count >= support.MIN_VARIED_EPISODES
        return max(self.base_episodes, 0 if is_varied else self.tail_episodes)

    def _estimate_episodes_at(self, mean: float, std: float) -> float:
        if self.is_blocked:
            return math.inf
        if self._limit >= self._max_ratio:
            return MIN_EPISODES * len(self._episodes) / self.unit_count
        *_, limit = self._moments
        unit_count = estimate_episode_count(
            float(np.clip(mean, 0, self._cap)),
            std,
            self._cap,
            limit,
            self._alpha,
            strategy=self._sample.strategy,
            is_binary=self.budget.unit is Unit.SHARE_OF_EPISODES,
        )
        return unit_count * len(self._episodes) / self.unit_count

    def _get_verdict(self, replication: float) -> Verdict:
        """The verdict on `replication` copies of the sample."""
        sample, limit = replace(self._sample, counts=replication * self._sample.counts), self._limit
        episode_count = replication * len(self._episodes)
        if limit == 0:
            # No sample can show that a mean is 0, and one violation shows that it is not.
            is_over, is_within = sample.mean > 0, episode_count >= MIN_CLEAN_EPISODES
        else:
            is_over = sample.mean > limit and sample.is_above(limit)
            is_large = episode_count >= MIN_EPISODES and replication * self.unit_count >= _MIN_SAMPLING_UNITS
            is_within = is_large and sample.is_below(limit, self._alpha)
            if self._requires_support:
                is_within = is_within and episode_count >= self._compute_min_episodes(replication)
        return "over" if is_over else "within" if is_within and not self.is_blocked else "undecided"


def _select_strategy(budget: Budget) -> bounds.Strategy:
    if budget.is_lower_bound and (budget.unit is Unit.PER_EPISODE or budget.limit < 0.5):
        return bounds.WIDE_STRATEGY
    return bounds.BINARY_STRATEGY if budget.unit is Unit.SHARE_OF_EPISODES else bounds.CAPPED_STRATEGY


def _compute_tail(episodes: Episodes, budget: Budget) -> Tail:
    costs = episodes.get_costs(budget.name)
    amounts, lengths = episodes.get_ratio_terms(budget.name, budget.unit)
    sign = budget.sign
    worst_costs = sign * np.sort(sign * costs)[-math.ceil(len(costs) / 20) :]
    return Tail(
        share_with_cost=(costs > 0).mean(),
        share_with_cost_high=bounds.compute_binomial_upper_bound(int(np.count_nonzero(costs)), len(costs)),
        share_over_budget=(sign * amounts / lengths > sign * budget.limit).mean(),
        percentile_95=float(np.percentile(costs, 5 if budget.is_lower_bound else 95)),
        worst_5_percent_mean=worst_costs.mean(),
        worst=worst_costs[-1],
    )
