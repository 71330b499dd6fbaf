"""Detect the failure modes of constrained training from each budget's history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.conflicts import Conflict, find_conflict
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, compute_saturation, to_log_scale
from godot_safe_rl.specs.step import Array

Kind = Literal[
    "never_fires", "always_fires", "lambda_flat", "standing_still", "unreachable", "oscillating", "conflict"
]

_MIN_ROLLOUTS = 20
# Until half of the run or this many rollouts have passed, a high cost is no sign of failure.
_WARMUP_ROLLOUTS = 300
_MIN_CROSSINGS = 2
# A longer history is downsampled, so that neither memory nor a checkpoint grows with the run.
_MAX_ROWS = 2000

_MESSAGES: dict[Kind, str] = {
    "never_fires": (
        "The cost {name!r} has never fired, so its budget has limited nothing. "
        "Check with `godot-safe-rl check` that the game can charge it, unless an action filter prevents it."
    ),
    "always_fires": (
        "The cost {name!r} fires on every step and is not falling, so the agent seems unable to avoid it. "
        "Charge it only on a violation, and check that agents do not start inside one."
    ),
    "lambda_flat": (
        "The cost {name!r} stays near {cost}, which breaks its budget of {budget}, while λ is flat at "
        "{lam:.3g}. {advice}"
    ),
    "standing_still": (
        "The agent seems to keep the budget for {name!r} by standing still: it earns {reward:.3g}, and has "
        "earned up to {best:.3g}. Loosen the budget, lower any lagrange_lambda, or let it observe the danger."
    ),
    "unreachable": (
        "The cost {name!r} has stopped falling near {cost}, however high λ goes, so its budget of {budget} "
        "may be out of reach. Loosen it, let the agent observe the danger, or remove what it cannot avoid."
    ),
    "oscillating": (
        "The cost {name!r} swings around its budget, because λ moves faster than the policy can follow. "
        "{advice}"
    ),
}
_LOWER_BOUND_MESSAGES: dict[Kind, str] = {
    "never_fires": (
        "The cost {name!r} has never fired, so the agent has had nothing to learn from. Check with "
        "`godot-safe-rl check` that the game can charge it, and start some episodes where it is easy to earn."
    ),
    "unreachable": (
        "The cost {name!r} has stopped rising near {cost}, however high λ goes, so its budget of {budget} "
        "may be out of reach. Loosen it, let the agent observe what earns it, or allow longer episodes."
    ),
}
# For a run whose user chose the rule of λ. Any other run is told to train for longer.
_RULE_ADVICE: dict[Kind, str] = {
    "lambda_flat": "Raise lr_lambda, or leave it out for the default rule.",
    "oscillating": "Lower lr_lambda, or leave it out for the default rule.",
}
_DEFAULT_ADVICE = "Train for more steps."


@dataclass(frozen=True)
class Finding:
    kind: Kind
    cost: str
    """For a conflict, the first of its costs."""
    message: str
    """The failure, and the suggested fix."""


class _History(NamedTuple):
    """An entry for each rollout."""

    rewards: Array
    costs: Array
    violation_rates: Array
    lambdas: Array
    exchange_rates: Array
    standard_errors: Array
    reward_scales: Array


class Diagnosis:
    """Analyses the latest half of the run. As in `CostStatistics`, each budget is an upper bound here."""

    def __init__(self, multiplier: LagrangeMultiplier) -> None:
        self._multiplier, self._budgets = multiplier, multiplier.budgets
        self._rows: list[list[tuple[float, ...]]] = []
        self._has_fired = [False] * len(self._budgets)
        self._rollout_count, self._stride = 0, 1

    def state_dict(self) -> dict[str, Array]:
        counters = np.array([self._rollout_count, self._stride])
        return {"history": np.array(self._rows), "has_fired": np.array(self._has_fired), "counters": counters}

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        shape = len(state["history"]), len(self._budgets), len(_History._fields)
        self._rows = state["history"].reshape(shape).tolist()
        self._has_fired = state["has_fired"].reshape(len(self._budgets)).tolist()
        self._rollout_count, self._stride = state["counters"].clip(1).tolist()

    def add_rollout(
        self,
        reward: float | None,
        statistics: Sequence[CostStatistics],
        violation_rates: Sequence[float],
        lambdas: Sequence[float],
    ) -> None:
        self._has_fired = [
            fired or rate > 0 for fired, rate in zip(self._has_fired, violation_rates, strict=True)
        ]
        self._rollout_count += 1
        if len(self._rows) >= _MAX_ROWS:
            self._rows, self._stride = self._rows[::2], 2 * self._stride
        if reward is not None and statistics and self._rollout_count % self._stride == 0:
            self._rows.append(
                [
                    (
                        reward,
                        item.episode_cost,
                        rate,
                        lam,
                        item.exchange_rate,
                        item.standard_error,
                        item.reward_scale,
                    )
                    for item, rate, lam in zip(statistics, violation_rates, lambdas, strict=True)
                ]
            )

    def compute_findings(self, progress: float) -> list[Finding]:
        """Return at most one finding for each budget. `progress` runs from 0 to 1."""
        has_min_rollouts = len(self._rows) >= _MIN_ROLLOUTS
        is_past_warmup = progress >= 0.5 or len(self._rows) >= _WARMUP_ROLLOUTS
        findings: list[Finding] = []
        for index, (budget, has_fired) in enumerate(zip(self._budgets, self._has_fired, strict=True)):
            if budget.is_lower_bound and not budget.limit:
                continue
            if not has_fired and (has_min_rollouts or progress >= 1):
                message = _get_template("never_fires", budget).format(name=budget.name)
                findings.append(Finding("never_fires", budget.name, message))
            elif has_min_rollouts:
                history = _History(*np.array([row[index] for row in self._rows]).T)
                kind = self._classify_failure(budget, history, is_past_warmup=is_past_warmup)
                if kind and not (kind == "standing_still" and any(item.kind == kind for item in findings)):
                    findings.append(self._create_finding(kind, budget, history))
        return self._add_conflict(findings) if has_min_rollouts and is_past_warmup else findings

    def _add_conflict(self, findings: list[Finding]) -> list[Finding]:
        """A conflict replaces the findings that it explains. It omits a cost that has another cause."""
        has_learning_rate = self._multiplier.rule.learning_rate is not None
        explained_kinds = (
            {"unreachable"} if has_learning_rate else {"unreachable", "lambda_flat", "oscillating"}
        )
        excluded = {item.cost for item in findings if item.kind not in {*explained_kinds, "standing_still"}}
        indices = [index for index, budget in enumerate(self._budgets) if budget.name not in excluded]
        if len(indices) < 2:
            return findings
        history = _History(*np.moveaxis(np.array(self._rows)[:, indices], -1, 0))
        conflict = find_conflict([self._budgets[i] for i in indices], history.costs, history.lambdas)
        if conflict is None:
            return findings
        names = [budget.name for budget in conflict.budgets]
        others = [finding for finding in findings if finding.cost not in names]
        return [Finding("conflict", names[0], _describe_conflict(conflict)), *others]

    def _classify_failure(self, budget: Budget, history: _History, *, is_past_warmup: bool) -> Kind | None:
        limit, is_lambda_solved = budget.upper_limit, self._multiplier.is_solved
        recent = _History(*(column[len(column) // 2 :] for column in history))
        earlier_cost, later_cost = (float(half.mean()) for half in np.array_split(recent.costs, 2))
        # At this rate it would take more than the whole run so far to come within the budget.
        has_plateaued = recent.costs.min() > 1.1 * limit and later_cost - limit > 0.8 * (earlier_cost - limit)
        if (
            has_plateaued
            and not budget.is_lower_bound
            and history.violation_rates.min() > 0.99
            and abs(later_cost / history.costs[0] - 1) < 0.05
        ):
            return "always_fires"
        if not is_past_warmup:
            return None
        # With a lower bound, the reward does not show whether the agent does its task.
        if not any(b.is_lower_bound for b in self._budgets) and _is_standing_still(limit, history, recent):
            return "standing_still"
        if has_plateaued:
            rate = recent.exchange_rates[-1]
            log_increase = to_log_scale(recent.lambdas[-1], rate) - to_log_scale(recent.lambdas[0], rate)
            is_flat = (
                log_increase < 0.05
                and compute_saturation(recent.lambdas[-1], later_cost - limit, recent.reward_scales[-1]) < 1
            )
            return "lambda_flat" if is_flat and not is_lambda_solved else "unreachable"
        return "oscillating" if not is_lambda_solved and _is_oscillating(limit, recent) else None

    def _create_finding(self, kind: Kind, budget: Budget, history: _History) -> Finding:
        has_learning_rate = self._multiplier.rule.learning_rate is not None
        message = _get_template(kind, budget).format(
            name=budget.name,
            budget=budget.format_limit(),
            cost=_format_estimate(budget, budget.reflect_amount(_compute_final_mean(history.costs))),
            lam=history.lambdas[-1],
            reward=_compute_final_mean(history.rewards),
            best=history.rewards.max(),
            advice=_RULE_ADVICE.get(kind) if has_learning_rate else _DEFAULT_ADVICE,
        )
        return Finding(kind, budget.name, message)


def _get_template(kind: Kind, budget: Budget) -> str:
    return (_MESSAGES | _LOWER_BOUND_MESSAGES if budget.is_lower_bound else _MESSAGES)[kind]


def _format_estimate(budget: Budget, amount: float) -> str:
    return budget.format_amount(float(f"{amount:.3g}"))


def _describe_conflict(conflict: Conflict) -> str:
    limits = " and ".join(f"{b.name!r} ({b.format_limit()})" for b in conflict.budgets)
    nearest = " with ".join(f"{b.name} {_format_estimate(b, x)}" for b, x in zip(*conflict, strict=True))
    return (
        f"The budgets for {limits} seem to conflict: training never held them together, however high λ went. "
        f"The nearest that it came was {nearest}. Loosen one of them, or change the game so that all hold."
    )


def _compute_final_mean(values: Array) -> float:
    return float(values[-len(values) // 4 :].mean())


def _is_standing_still(limit: float, history: _History, recent: _History) -> bool:
    """Cost has come down from over the budget, and reward has either collapsed or never risen."""
    cost, reward, best = (
        _compute_final_mean(history.costs),
        _compute_final_mean(history.rewards),
        history.rewards.max(),
    )
    max_cost = history.costs.max()
    if max_cost <= limit or cost > max(1.1 * limit, 0.01 * max_cost) or reward > 0.5 * best > 0:
        return False
    has_collapsed = best > 0 and recent.rewards.max() < 0.1 * best
    is_rising = reward - history.rewards[0] > 0.25 * np.ptp(history.rewards)
    return bool(has_collapsed or (not is_rising and cost <= max(0.25 * limit, 0.01 * max_cost)))


def _is_oscillating(limit: float, recent: _History) -> bool:
    """λ varies widely, and the cost crosses the budget repeatedly by more than its sampling noise."""
    noise_band = max(0.15 * limit, 2.5 * float(recent.standard_errors.mean()))
    gaps = recent.costs - limit
    crossing_count = np.count_nonzero(np.diff(np.sign(gaps[np.abs(gaps) > noise_band])))
    is_wide = recent.lambdas.std() > 0.5 * recent.lambdas.mean() and gaps.std() > noise_band
    return bool(is_wide and crossing_count >= _MIN_CROSSINGS)
