"""The constraint state of a training run: the multiplier, the estimates that drive it, and the diagnosis."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.diagnosis import Diagnosis, Finding
from godot_safe_rl.constraints.estimator import CostEstimator, Rollout
from godot_safe_rl.constraints.meter import CostMeasurement
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, compute_target_cost
from godot_safe_rl.errors import TrainingWarning
from godot_safe_rl.specs.step import Array

# A diagnosis takes time in proportion to the history, so the interval between two grows geometrically.
_DIAGNOSIS_INTERVAL_GROWTH = 1.1


@dataclass(frozen=True)
class ConstraintStatus:
    """One budget's estimates after a rollout."""

    budget: Budget
    episode_cost: float | None
    """In the budget's unit, as the user sees it."""
    violation_rate: float
    lam: float


class ConstraintTracker:
    """Every constrained algorithm passes its rollouts to one of these, and reads λ from `multiplier`."""

    def __init__(self, multiplier: LagrangeMultiplier, min_window_size: int = 16) -> None:
        """The estimates rest on at least `min_window_size` recent episodes."""
        self.multiplier, self._min_window_size = multiplier, min_window_size
        self.has_budgets = False
        """False until `set_budgets`. An empty list of budgets means unconstrained training."""
        self.total_costs: dict[str, float] = {}
        """Each budgeted cost, summed over all of training."""
        self.max_episode_costs: dict[str, float] = {}
        """The largest total of any training episode: of the cost, or for a share, of violations.

        For a lower bound on a share of steps, it is the length of the longest episode.
        """
        self.episode_count = 0
        """The episodes that have ended under these budgets. It is not saved."""
        self.statuses: list[ConstraintStatus] = []
        self.findings: list[Finding] = []
        self._estimator: CostEstimator | None = None
        self._pending_accounting: Mapping[str, Array] = {}
        self._diagnosed_step = 0

    @property
    def budgets(self) -> list[Budget]:
        return self.multiplier.budgets

    @property
    def estimator(self) -> CostEstimator:
        assert self._estimator is not None, "start_accounting has not been called"
        return self._estimator

    @property
    def episode_reward(self) -> float | None:
        """The unpenalised mean episode reward, or None until episodes have ended."""
        return (
            None if not self._estimator or self._estimator.is_extrapolated else self._estimator.episode_reward
        )

    def set_budgets(self, budgets: Sequence[Budget]) -> None:
        """Replace the budgets. A change discards the estimates, and retains each λ."""
        if list(budgets) != self.budgets:
            self._estimator, self.statuses, self.max_episode_costs = None, [], {}
            self.episode_count = 0
        self.multiplier.set_budgets(budgets)
        self.has_budgets = True

    def start_accounting(self, episode_starts: Array, step_count: int, *, missed_steps: bool = False) -> None:
        """Call before each stretch of training. The estimates continue only if they saw every step so far."""
        if self._estimator is None or missed_steps or episode_starts.all():
            self._init_accounting(episode_starts, self._pending_accounting)
            self._pending_accounting = {}
        self._diagnosed_step = step_count

    def add_rollout(
        self, rollout: Rollout, time_step: float | None = 1.0, tolerance: float = 0.0
    ) -> CostMeasurement:
        """Update the estimates, and unless `time_step` is None, call the multiplier's `update_values`."""
        estimator = self.estimator
        measurement = estimator.add_rollout(rollout)
        if time_step is not None:
            is_relative = estimator.has_lower_bound and not estimator.has_reward
            self.multiplier.update_values(estimator.statistics, time_step, tolerance, is_relative=is_relative)
        self.episode_count += int(rollout.dones.sum())
        totals, maxima = rollout.costs.sum(axis=(0, 1)).tolist(), estimator.max_episode_amounts.tolist()
        for name, total, maximum in zip(self.multiplier.cost_names, totals, maxima, strict=True):
            self.total_costs[name] = self.total_costs.get(name, 0.0) + total
            self.max_episode_costs[name] = max(self.max_episode_costs.get(name, 0.0), maximum)
        lambdas = self.multiplier.values.tolist()
        violation_rates = ((rollout.costs > 0).sum(axis=(0, 1)) / max(1, rollout.active.sum())).tolist()
        episode_costs: list[float | None] = [None] * len(lambdas)
        if not estimator.is_extrapolated:
            episode_costs = list(estimator.episode_costs)
        self.statuses = list(map(ConstraintStatus, self.budgets, episode_costs, violation_rates, lambdas))
        self._diagnosis.add_rollout(self.episode_reward, estimator.statistics, violation_rates, lambdas)
        return measurement

    def update_findings(self, step_count: int, total_steps: int, *, force: bool = False) -> None:
        """Diagnose the run if that is due, and warn once of each new finding."""
        if step_count < _DIAGNOSIS_INTERVAL_GROWTH * self._diagnosed_step and not force:
            return
        self._diagnosed_step = step_count
        self.findings = self._diagnosis.compute_findings(step_count / max(1, total_steps))
        for finding in self.findings:
            if (finding.kind, finding.cost) not in self._reported_findings:
                self._reported_findings.add((finding.kind, finding.cost))
                warnings.warn(finding.message, TrainingWarning, stacklevel=2)

    def compute_overshoot(self) -> float:
        """Return the largest excess of a cost over its target, in standard deviations of its episodes.

        A constant λ has no target, so its overshoot is 0.
        """
        if self.multiplier.rule.learning_rate == 0:
            return 0.0
        scores = [
            (1 - compute_target_cost(budget.upper_limit, item, self.multiplier.margin) / item.episode_cost)
            / max(item.variation, 1e-9)
            for budget, item in zip(self.budgets, self.estimator.statistics, strict=False)
            if item.episode_cost > budget.upper_limit
        ]
        return max(scores, default=0.0)

    def get_status(self, step_count: int) -> dict[str, Any]:
        """Return the progress as JSON data, in the form of SafeSync's `trainer_status`."""
        costs = {
            status.budget.name: status.budget.to_status()
            | {"mean": status.episode_cost, "lambda": status.lam}
            for status in self.statuses
        }
        return {"steps": step_count, "reward": self.episode_reward, "costs": costs}

    def state_dict(self) -> dict[str, Any]:
        return self.multiplier.state_dict() | {
            "total_costs": self.total_costs,
            "max_episode_costs": self.max_episode_costs,
        }

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        self._estimator, self.statuses = None, []
        self.multiplier.load_state_dict(state)
        self.total_costs = {name: float(total) for name, total in state["total_costs"].items()}
        self.max_episode_costs = {
            name: float(cost) for name, cost in state.get("max_episode_costs", {}).items()
        }

    def export_accounting(self) -> dict[str, Array]:
        """Return the estimator's and the diagnosis's state. A run resumes from this and `state_dict`."""
        if self._estimator is None:
            return dict(self._pending_accounting)
        return self._estimator.state_dict() | self._diagnosis.state_dict()

    def restore_accounting(self, state: Mapping[str, Array]) -> None:
        """`state` takes effect at `start_accounting`. An array of the wrong shape raises now."""
        self._init_accounting(np.ones(1, dtype=bool), state)
        self._estimator, self._pending_accounting = None, state

    def _init_accounting(self, episode_starts: Array, state: Mapping[str, Array]) -> None:
        self._estimator, self.statuses = (
            CostEstimator(self.budgets, episode_starts, self._min_window_size),
            [],
        )
        self._diagnosis = Diagnosis(self.multiplier)
        self._reported_findings: set[tuple[str, str]] = set()
        if state:
            self._estimator.load_state_dict(state)
            self._diagnosis.load_state_dict(state)
