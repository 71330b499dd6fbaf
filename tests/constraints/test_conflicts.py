"""The diagnosis of budgets that cannot all hold, on synthetic histories."""

import numpy as np

from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.constraints.diagnosis import Diagnosis
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier

LIMITS = {"success": "at least 90% of episodes", "lava": 2, "speed": 10}
TIME = np.linspace(0, 1, 64)
RISING, FLAT = np.exp(5 * TIME), np.ones_like(TIME)


def compute_findings(costs, lambdas):
    """Each argument has a curve for each of `LIMITS`."""
    multiplier = LagrangeMultiplier()
    multiplier.set_budgets(parse_threshold(LIMITS))
    diagnosis = Diagnosis(multiplier)
    for cost_row, lambda_row in zip(np.transpose(costs), np.transpose(lambdas), strict=True):
        pairs = zip(multiplier.budgets, cost_row, strict=True)
        statistics = [CostStatistics(budget.reflect_amount(cost), 1, 1) for budget, cost in pairs]
        diagnosis.add_rollout(1.0, statistics, [0.5] * len(LIMITS), lambda_row)
    return diagnosis.compute_findings(1.0)


def test_two_broken_budgets_give_one_conflict_without_independent_budget():
    [finding] = compute_findings([0.8 * FLAT, 3 * FLAT, 9.5 * FLAT], [RISING, RISING, FLAT])
    assert finding.kind == "conflict"
    assert "'success' (at least 90% of episodes) and 'lava' (2) seem" in finding.message
    assert "success 80% of episodes with lava 3." in finding.message


def test_budget_held_under_rising_lambda_joins_conflict():
    [finding] = compute_findings([0.8 * FLAT, 1.9 * FLAT, FLAT], [RISING, RISING, 0 * FLAT])
    assert "success 80% of episodes with lava 1.9." in finding.message


def test_budgets_that_hold_only_in_turn_conflict():
    is_bold = np.arange(len(TIME)) // 8 % 2
    [finding] = compute_findings([0.8 + 0.15 * is_bold, 1 + 3 * is_bold, FLAT], [RISING, RISING, 0 * FLAT])
    assert finding.kind == "conflict"


def test_single_broken_lower_bound_is_unreachable():
    [finding] = compute_findings([0.8 * FLAT, FLAT, FLAT], [RISING, 0 * FLAT, 0 * FLAT])
    assert finding.kind == "unreachable"
    assert "stopped rising near 80% of episodes" in finding.message


def test_costs_that_still_approach_their_limits_give_no_finding():
    assert compute_findings([0.5 + 0.38 * TIME, 6 - 3.9 * TIME, FLAT], [RISING, RISING, 0 * FLAT]) == []
