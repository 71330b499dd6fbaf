import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, UpdateRule, compute_target_cost


def make_multiplier(limit, initial_value=0, **rule):
    multiplier = LagrangeMultiplier(UpdateRule(**rule), initial_value)
    multiplier.set_budgets([Budget("lava", limit)])
    return multiplier


def run_updates(multiplier, costs, exchange_rate=1.0):
    values = []
    for cost in costs:
        multiplier.update_values([CostStatistics(cost, 0.0, exchange_rate)])
        values.append(multiplier.first_value)
    return values


def test_multiplier_with_learning_rate_is_dual_ascent():
    values = run_updates(make_multiplier(25, 1, learning_rate=0.02), [100, 25, 0, 0])
    assert values == pytest.approx([2.5, 2.5, 2, 1.5])
    assert run_updates(make_multiplier(25, 0.1, learning_rate=0.02), [0]) == [0]


def test_multiplier_pid_matches_analytic_values():
    # The target is 10, the errors are 0.5 and 0.2, and the knee is half the exchange rate.
    first = 0.1 * 0.5 + 0.4 * 0.5 + 0.2 * 0.5
    second = first + 0.1 * 0.2 + 0.4 * -0.3 + 0.2 * -0.8
    values = run_updates(make_multiplier(10.2, kp=0.4, ki=0.1, kd=0.2), [15, 12], exchange_rate=6)
    assert values == pytest.approx([3 * math.expm1(first), 3 * math.expm1(second)])


@given(st.lists(st.integers(0, 1000), max_size=50), st.sampled_from([1e-3, 1e3]))
def test_multiplier_pid_is_unit_invariant_and_nonnegative(costs, scale):
    unscaled = run_updates(make_multiplier(5.5), costs)
    scaled = run_updates(make_multiplier(5.5 * scale), [cost * scale for cost in costs], 1 / scale)
    assert [value * scale for value in scaled] == pytest.approx(unscaled, abs=1e-9)
    assert min(unscaled, default=0) >= 0


def test_multiplier_zero_budget_stays_finite():
    assert 0 < run_updates(make_multiplier(0), [3] * 100_000)[-1] < 1e6
    assert run_updates(make_multiplier(0), [0]) == [0]


def test_multiplier_slack_budget_reaches_zero():
    assert run_updates(make_multiplier(10, 5), [1] * 200)[-1] == 0


def test_target_cost_decreases_with_variation():
    targets = [compute_target_cost(5, CostStatistics(5, variation, 1)) for variation in (0, 1, 3, 100)]
    assert 5 > targets[0] > targets[1] > targets[2] > targets[3] == 2.5


@pytest.mark.parametrize(
    ("reward_scale", "time_step", "expected"), [(1000, 1, 0.03), (30, 1, 0.0075), (1000, 2, 0.06)]
)
def test_multiplier_increment_scales_with_saturation_and_time_step(reward_scale, time_step, expected):
    # The excess of 10 is penalised by 30.
    multiplier = make_multiplier(10.2, 3, kp=0)
    multiplier.update_values([CostStatistics(20, 0.0, 6, reward_scale=reward_scale)], time_step)
    assert math.log1p(multiplier.first_value / 3) - math.log(2) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("budget", "reward_scale", "expected_knee"),
    [
        (Budget("lava", 0.5), 10, 3),
        (Budget("lava", 0.5), 100, 20),
        (Budget("lava", 0.5), 1000, 30),
        (Budget("lava", 0.5, Unit.SHARE_OF_STEPS), 100, 3),
        (Budget("lava", 0), 100, 3),
    ],
)
def test_multiplier_knee_follows_budget_price_within_bounds(budget, reward_scale, expected_knee):
    # The error is 1, and half of the exchange rate is 3.
    multiplier = LagrangeMultiplier(UpdateRule(kp=1, ki=0), budget_price=0.1)
    multiplier.set_budgets([budget])
    multiplier.update_values([CostStatistics(1 / 1.02, 0.0, 6, reward_scale=reward_scale)])
    assert multiplier.first_value == pytest.approx(expected_knee * math.expm1(1))


def test_multiplier_state_dict_round_trips():
    saved, restored = make_multiplier(5, kd=0.2), make_multiplier(5)
    run_updates(saved, [9, 7])
    restored.load_state_dict(saved.state_dict())
    assert run_updates(restored, [8, 3]) == run_updates(saved, [8, 3])
