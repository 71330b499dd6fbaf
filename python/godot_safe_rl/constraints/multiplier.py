"""The Lagrange multiplier: a λ for each budget, in reward per unit of cost, and its update rules."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.defaults import AUDIT_EPISODES
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

Lambdas: TypeAlias = float | Mapping[str, float]
"""One λ for all budgets, or a λ for each cost name."""

_MARGIN_STANDARD_ERRORS = 7.0
_MIN_MARGIN = 0.02
_MAX_LOG_LAMBDA = math.log(1e5)
_KNEE_FACTOR = 0.5
_MAX_KNEE_RATIO = 10.0
_SATURATION_REWARD_FRACTION = 0.25
_MAX_LOWER_BOUND_GAIN, _REFERENCE_VARIATION = 4.0, 0.5
_STATE_KEYS = ("value", "error", "error_change")


class UpdateRule(NamedTuple):
    """With `learning_rate`, dual ascent: λ ← max(0, λ + learning_rate·(cost − limit)), or with
    limit − cost under a lower bound.

    Without it, a PID controller (Stooke et al. 2020) in velocity form. Its error is relative, and it acts on
    log(1 + λ/knee). So its gains are dimensionless, and λ changes by factors when large, yet can reach 0.
    """

    learning_rate: float | None = None
    kp: float = 1.0
    ki: float = 0.03
    kd: float = 0.0


class LagrangeMultiplier:
    """Holds the budgets, a λ for each, and the controller's state.

    With `is_solved`, the algorithm computes λ itself and calls `assign_values`, and `update_values` does
    nothing. `margin` is the `compute_target_cost` argument, and `budget_price` is for `_compute_knee`.
    """

    def __init__(
        self,
        rule: UpdateRule | None = None,
        initial_values: Lambdas | None = None,
        *,
        is_solved: bool = False,
        max_error: float = math.inf,
        margin: float = _MARGIN_STANDARD_ERRORS,
        budget_price: float = 0.0,
    ) -> None:
        self.rule, self.initial_values, self.is_solved = rule or UpdateRule(), initial_values, is_solved
        self.margin, self._max_error, self._budget_price = margin, max_error, budget_price
        values = initial_values.values() if isinstance(initial_values, Mapping) else [initial_values]
        if not all(0 <= number < math.inf for number in [*values, *self.rule] if number):
            raise UsageError(
                "lagrange_lambda, lr_lambda and pid_gains must be finite, and 0 or more. "
                f"They are {initial_values}, {self.rule.learning_rate} and {self.rule[1:]}."
            )
        self.budgets: list[Budget] = []
        # A row for each budget, and a column for each of _STATE_KEYS.
        self._state = np.zeros((0, len(_STATE_KEYS)))

    @property
    def cost_names(self) -> list[str]:
        return [budget.name for budget in self.budgets]

    @property
    def values(self) -> Array:
        """Each budget's λ."""
        return self._state[:, 0].copy()

    @property
    def values_by_name(self) -> dict[str, float]:
        return dict(zip(self.cost_names, self.values.tolist(), strict=True))

    @property
    def first_value(self) -> float:
        return float(self._state[0, 0]) if self.budgets else self._get_initial_value("")

    def set_budgets(self, budgets: Sequence[Budget]) -> None:
        """Replace the budgets. A cost that already has a λ retains it."""
        names = [budget.name for budget in budgets]
        if isinstance(self.initial_values, Mapping) and (unknown := set(self.initial_values) - set(names)):
            raise UsageError(f"lagrange_lambda names {min(unknown)!r}, but the budgets are for {names}.")
        rows = dict(zip(self.cost_names, self._state, strict=True))
        state = [rows.get(name, (self._get_initial_value(name), 0, 0)) for name in names]
        self.budgets, self._state = list(budgets), np.array(state, float).reshape(-1, len(_STATE_KEYS))

    def assign_values(self, values: Mapping[str, float]) -> None:
        """Set λ for each budgeted cost that `values` names."""
        for index, name in enumerate(self.cost_names):
            value = float(values.get(name, self._state[index, 0]))
            if not 0 <= value < math.inf:
                raise UsageError(f"λ for {name!r} is {value}. It must be finite, and 0 or more.")
            self._state[index, 0] = value

    def inherit_values(self, other: "LagrangeMultiplier") -> None:
        """Continue from the λ values of `other`, with this multiplier's own rule."""
        self.initial_values = other.initial_values
        initial_values = {name: self._get_initial_value(name) for name in self.cost_names}
        self.assign_values(initial_values | other.values_by_name)

    def update_values(
        self,
        statistics: Sequence[CostStatistics],
        time_step: float = 1.0,
        tolerance: float = 0.0,
        *,
        is_relative: bool = False,
    ) -> None:
        """Apply the rule once. The integral gain is per unit of `time_step`, which the algorithm chooses.

        The PID controller ignores a positive error up to `tolerance`. `is_relative` is for a game with no
        reward, where only the ratios of the λ values matter. While every budget holds, they would all decay
        to 0 and leave no objective, so the errors are then taken relative to that of the tightest budget.
        """
        if self.is_solved:
            return
        pairs = list(zip(self.budgets, statistics, strict=False))
        errors = np.array([self._compute_error(budget, item, tolerance) for budget, item in pairs])
        if is_relative and (errors < 0).any() and not (errors > 0).any():
            # A budget that allows no violation has no slack to measure, and keeps its error of 0.
            errors[errors < 0] -= errors[errors < 0].max()
        for row, (budget, item), error in zip(self._state, pairs, errors.tolist(), strict=False):
            if self.rule.learning_rate is not None:
                row[0] = max(0.0, row[0] + self.rule.learning_rate * (item.episode_cost - budget.upper_limit))
            elif item.exchange_rate > 0:
                row[:] = self._compute_pid_state(row.tolist(), budget, item, time_step, error)

    def state_dict(self) -> dict[str, Any]:
        rows = [dict(zip(_STATE_KEYS, row, strict=True)) for row in self._state.tolist()]
        return {"rule": tuple(self.rule), "multipliers": dict(zip(self.cost_names, rows, strict=True))}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Restore the rule, and the state of each budgeted cost that `state` has."""
        learning_rate, *gains = state["rule"]
        self.rule = UpdateRule(None if learning_rate is None else float(learning_rate), *map(float, gains))
        for row, name in zip(self._state, self.cost_names, strict=True):
            if name in state["multipliers"]:
                row[:] = [float(state["multipliers"][name][key]) for key in _STATE_KEYS]
        rule_is_finite = all(math.isfinite(number or 0) for number in self.rule)
        if not (rule_is_finite and np.isfinite(self._state).all() and (self.values >= 0).all()):
            raise ValueError("λ must be 0 or more, and its controller's state finite")

    def _get_initial_value(self, cost_name: str) -> float:
        initial = self.initial_values
        return float(initial.get(cost_name, 0) if isinstance(initial, Mapping) else initial or 0)

    def _compute_knee(self, budget: Budget, statistics: CostStatistics) -> float:
        """Return the λ below which the controller is linear, and above which it changes λ by factors.

        A tight budget needs a λ far above the exchange rate, and would reach it only after exploration has
        decayed. So the knee rises to the λ that prices the budget at `budget_price` of an episode's rewards.
        """
        knee = _KNEE_FACTOR * statistics.exchange_rate
        if self._budget_price and budget.unit is Unit.PER_EPISODE and budget.limit:
            price = self._budget_price * statistics.reward_scale / (budget.limit - statistics.floor)
            return min(max(knee, price), _MAX_KNEE_RATIO * knee)
        return knee

    def _compute_error(self, budget: Budget, statistics: CostStatistics, tolerance: float) -> float:
        target = compute_target_cost(budget.upper_limit, statistics, self.margin)
        error = _compute_relative_error(statistics.episode_cost - statistics.floor, target - statistics.floor)
        if budget.is_lower_bound:
            # A policy often controls only a small part of a steady cost, so its relative error stays small.
            gain = min(
                max(1.0, _REFERENCE_VARIATION / max(statistics.variation, 1e-9)), _MAX_LOWER_BOUND_GAIN
            )
            # Twice an upper bound has an error of 1, and its mirror, half of a lower bound, has one of 0.5.
            error, tolerance = max(-1.0, gain * error), tolerance / 2
        return min(error, max(0.0, error - tolerance), self._max_error)

    def _compute_pid_state(
        self,
        state: list[float],
        budget: Budget,
        statistics: CostStatistics,
        time_step: float,
        error: float,
    ) -> tuple[float, float, float]:
        value, previous_error, previous_change = state
        _, kp, ki, kd = self.rule
        target = compute_target_cost(budget.upper_limit, statistics, self.margin)
        time_step /= max(
            1.0, compute_saturation(value, statistics.episode_cost - target, statistics.reward_scale)
        )
        change = error - previous_error
        if value > 0 or error > 0:
            increment = time_step * ki * error + kp * change + kd * (change - previous_change)
            knee = self._compute_knee(budget, statistics)
            log_value = math.log1p(value / knee)
            log_value = min(max(0.0, log_value + increment), max(log_value, _MAX_LOG_LAMBDA))
            value = knee * math.expm1(log_value)
        return value, error, change


def to_log_scale(value: float, exchange_rate: float) -> float:
    """Return λ on the dimensionless scale that the PID controller acts on, with its lowest knee."""
    return math.log1p(value / (_KNEE_FACTOR * exchange_rate))


def compute_saturation(value: float, excess_cost: float, reward_scale: float) -> float:
    """Above 1, the penalty on `excess_cost` is so large a part of the reward that the policy lags, not λ."""
    return value * excess_cost / (_SATURATION_REWARD_FRACTION * reward_scale)


def compute_target_cost(
    limit: float, statistics: CostStatistics, margin: float = _MARGIN_STANDARD_ERRORS
) -> float:
    """Return the controller's set point: far enough below `limit` for an audit to distinguish the two.

    `limit` is a budget's `upper_limit`.
    The cost converges to the set point, so with `limit` as the set point half of all runs would exceed it.
    `margin` is the distance between them, in standard errors of a default audit.
    """
    cost, floor = statistics.episode_cost, statistics.floor
    variation = statistics.variation * (cost / (cost - floor) if cost > floor else 1)
    relative_margin = margin * variation / math.sqrt(AUDIT_EPISODES)
    return floor + (limit - floor) / (1 + min(max(_MIN_MARGIN, relative_margin), 1))


def _compute_relative_error(cost: float, target: float) -> float:
    """Linear up to 2 × `target`, so that its mean is 0 only on target, and logarithmic above."""
    if cost <= 2 * target:
        return max(cost, 0.0) / target - 1 if target else 0.0
    return 1 + math.log(cost / (2 * target)) if target else 1.0
