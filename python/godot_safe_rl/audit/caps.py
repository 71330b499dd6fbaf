"""The cap: the most that one episode can cost, which every interval assumes."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, NonNegativeFloat

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.planning import EXTENSION_LOAD, MIN_EPISODES, estimate_episode_count
from godot_safe_rl.audit.support import compute_base_support
from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.defaults import AUDIT_EPISODES
from godot_safe_rl.specs.step import Array

CapSource = Literal["declared", "derived", "largest_charge", "observed", "estimated"]

# A sum of ticks may round to just above the cap that it really equals.
_ROUNDING_FACTOR = 1 + 1e-6
_MIN_COSTLY_SHARE = 0.05
# An audit's length is about proportional to its cap. A proof is worth this factor.
_MAX_DERIVED_RATIO = 1.5
ESTIMATED_ALPHA_SHARE = 1 / 8
"""The part of alpha for a cap that follows the audit's own episodes. Each change of the cap is a new test."""


class EpisodeMaxima(BaseModel):
    """Upper values for one episode, by cost name, in each of the units that a cap can have."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    totals: dict[str, NonNegativeFloat] = {}
    steps: dict[str, NonNegativeFloat] = {}
    """Steps with any of the cost. A budget on a share of steps is capped in these."""
    length: NonNegativeFloat | None = None
    """All of its steps, which cap the steps without a cost. See `Budget.is_capped_by_length`."""

    @classmethod
    def from_budgets(cls, values: Mapping[str, float], budgets: Iterable[Budget]) -> "EpisodeMaxima":
        """Each of `values` is in the cap's unit of the budget with its name."""
        pairs = [(budget, values[budget.name]) for budget in budgets if budget.name in values]
        return cls(
            totals={b.name: x for b, x in pairs if b.unit is Unit.PER_EPISODE},
            steps={b.name: x for b, x in pairs if b.unit is Unit.SHARE_OF_STEPS and not b.is_lower_bound},
            length=max((x for b, x in pairs if b.is_capped_by_length), default=None),
        )

    @classmethod
    def from_episodes(cls, episodes: Episodes) -> "EpisodeMaxima":
        return cls(
            totals={name: values.max(initial=0) for name, values in episodes.costs.items()},
            steps={name: values.max(initial=0) for name, values in episodes.violations.items()},
            length=episodes.lengths.max(initial=0),
        )

    @classmethod
    def merge(cls, items: Iterable["EpisodeMaxima"]) -> "EpisodeMaxima":
        """Return the largest value of each entry."""
        totals: dict[str, float] = {}
        steps: dict[str, float] = {}
        lengths: list[float] = []
        for item in items:
            lengths += [] if item.length is None else [item.length]
            totals |= {name: max(value, totals.get(name, 0)) for name, value in item.totals.items()}
            steps |= {name: max(value, steps.get(name, 0)) for name, value in item.steps.items()}
        return cls(totals=totals, steps=steps, length=max(lengths, default=None))

    @classmethod
    def intersect(cls, items: Iterable["EpisodeMaxima"]) -> "EpisodeMaxima":
        """Return the largest value of each entry that all `items` have."""
        merged = cls.merge(items := list(items))
        return cls(
            totals={name: x for name, x in merged.totals.items() if all(name in i.totals for i in items)},
            steps={name: x for name, x in merged.steps.items() if all(name in i.steps for i in items)},
            length=None if any(item.length is None for item in items) else merged.length,
        )

    def override(self, other: "EpisodeMaxima") -> "EpisodeMaxima":
        length = self.length if other.length is None else other.length
        return EpisodeMaxima(totals=self.totals | other.totals, steps=self.steps | other.steps, length=length)

    def get_value(self, budget: Budget) -> float | None:
        if budget.is_capped_by_length:
            return self.length
        return (self.steps if budget.unit is Unit.SHARE_OF_STEPS else self.totals).get(budget.name)


class ChargeLimit(BaseModel):
    """What the game's cost nodes and scripts are known to charge."""

    model_config = ConfigDict(allow_inf_nan=False, frozen=True)

    size: NonNegativeFloat = 0
    """The largest single charge."""
    per_step: NonNegativeFloat | None = None
    """That charge on each tick of a step. None if some amount is computed at run time."""


@dataclass(frozen=True)
class Cap:
    value: float
    source: CapSource
    exceeded_declaration: float | None = None
    """A declared cap that an episode exceeded, and that is therefore not used."""
    prior_episodes: float = math.inf
    """The episodes outside the audit that support a cap that is neither declared nor derived."""
    alpha_share: float = 1.0


@dataclass(frozen=True)
class CapSources:
    """What is known about the caps, apart from the audited episodes."""

    declared: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    observed: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    """The costliest episodes of any policy on this version of the game."""
    inherited: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    """The same on other versions. An edit need not have removed them, so only `declared` overrides them."""
    trained: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    """The part of those two that training saw."""
    training_episodes: int = 0
    derived: EpisodeMaxima = field(default_factory=EpisodeMaxima)
    """What the game's cost nodes and time limit allow."""
    charges: Mapping[str, ChargeLimit] = field(default_factory=dict)
    stale_episodes: int = 0
    """The part of `training_episodes` that was played on other versions of the game."""

    def resolve_cap(self, budget: Budget, episodes: Episodes) -> Cap:
        if budget.unit is Unit.SHARE_OF_EPISODES:
            return Cap(1.0, "derived")
        amounts, denominators = episodes.get_ratio_terms(budget.name, budget.unit)
        if budget.is_capped_by_length:
            return self._select_cap(budget, episodes, denominators, (1 - budget.limit) * denominators.mean())
        cap = self._select_cap(budget, episodes, amounts, budget.limit * denominators.mean())
        # No cost is negative, so a lower bound on a mean is shown without a cap. Only `over` assumes one.
        return replace(cap, prior_episodes=math.inf, alpha_share=1.0) if budget.is_lower_bound else cap

    def _select_cap(self, budget: Budget, episodes: Episodes, amounts: Array, episode_limit: float) -> Cap:
        observed = max(amounts.max(), self.observed.get_value(budget) or 0)
        declared = self.declared.get_value(budget)
        if declared and observed <= declared * _ROUNDING_FACTOR:
            return Cap(declared, "declared")
        empirical = self._resolve_empirical_cap(budget, amounts, episode_limit, observed)
        empirical = replace(empirical, exceeded_declaration=declared)
        derived = self.derived.get_value(budget)
        if not derived or observed > derived * _ROUNDING_FACTOR:
            return empirical
        # This choice does not depend on the audit's costs, so it keeps the whole of alpha.
        min_count = max(
            MIN_EPISODES, compute_base_support(episodes.lengths.mean()) - empirical.prior_episodes
        )
        required_count = estimate_episode_count(EXTENSION_LOAD * episode_limit, 0, derived, episode_limit)
        if required_count <= min_count or derived <= _MAX_DERIVED_RATIO * (
            self.trained.get_value(budget) or 0
        ):
            return Cap(derived, "derived", declared)
        if derived <= _MAX_DERIVED_RATIO * empirical.value:
            return Cap(derived, "derived", declared, alpha_share=empirical.alpha_share)
        return empirical

    def estimate_max_cost(self, budget: Budget, episodes: Episodes) -> float:
        """Return what one episode could cost by the known mechanisms, or infinity if they are unknown."""
        step_count = float(episodes.lengths.max())
        if budget.unit is not Unit.PER_EPISODE:
            return step_count
        seen = EpisodeMaxima.merge([self.observed, EpisodeMaxima.from_episodes(episodes)])
        total, costly_steps = seen.totals.get(budget.name, 0), seen.steps.get(budget.name, 0)
        charge = self.charges.get(budget.name, ChargeLimit())
        if charge.per_step is not None:
            is_charged_once = 0 < total <= charge.size * _ROUNDING_FACTOR
            return charge.size if is_charged_once else charge.per_step * step_count
        # A cost that some policy incurred on several more steps than usual grows with time, not by jumps.
        if costly_steps > np.median(episodes.get_violations(budget.name)) + 1:
            return total / costly_steps * step_count
        return math.inf

    def _resolve_empirical_cap(
        self, budget: Budget, amounts: Array, episode_limit: float, observed: float
    ) -> Cap:
        observed = max(observed, self.inherited.get_value(budget) or 0)
        trained = self.trained.get_value(budget)
        prior_episodes = 0 if trained is None else self.training_episodes
        estimate = estimate_cap(
            amounts.max(),
            np.count_nonzero(amounts) / len(amounts),
            episode_limit,
            (trained or 0) * (prior_episodes >= AUDIT_EPISODES),
        )
        value = float(max(observed, estimate, budget.unit is Unit.SHARE_OF_STEPS)) or 1.0
        charge = self.charges.get(budget.name, ChargeLimit()).size * (budget.unit is Unit.PER_EPISODE)
        if charge > value * _ROUNDING_FACTOR:
            return Cap(charge, "largest_charge", prior_episodes=prior_episodes)
        if value == observed:
            return Cap(value, "observed", prior_episodes=prior_episodes)
        return Cap(value, "estimated", prior_episodes=prior_episodes, alpha_share=ESTIMATED_ALPHA_SHARE)


def estimate_cap(
    worst: float | Array, costly_share: float | Array, episode_limit: float, training_max: float | Array
) -> Array:
    """`training_max` is the worst of many training episodes, or 0. `worst` is the worst of the audit.

    A cap that is fixed before the audit keeps the error rate exact, so `training_max` is used while it holds.
    Otherwise, the rarer costly episodes are, the larger they would have to be to break the budget.
    """
    estimate = 2 * np.maximum(worst, episode_limit / np.maximum(_MIN_COSTLY_SHARE, costly_share))
    holds = (worst <= training_max * _ROUNDING_FACTOR) & (training_max > episode_limit)
    return np.where(holds, training_max, np.maximum(training_max, estimate))
