"""Lower bounds: their text, their signals, and how λ responds to them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.constraints.budget import Budget, Direction, Unit, parse_threshold, to_threshold
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.meter import CostMeter
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, UpdateRule
from godot_safe_rl.constraints.tracker import ConstraintTracker

SHAPE = STEP_COUNT, AGENT_COUNT = 10, 20
DONES = np.broadcast_to(np.arange(STEP_COUNT)[:, None] == STEP_COUNT - 1, SHAPE)
BUDGETS = st.builds(
    Budget,
    st.just("c"),
    st.integers(0, 1000).map(lambda permille: permille / 1000),
    st.sampled_from(Unit),
    st.sampled_from(Direction),
)


def make_tracker(limits, initial_lambda=None, rule=None):
    tracker = ConstraintTracker(LagrangeMultiplier(rule, initial_lambda))
    tracker.set_budgets(parse_threshold(limits))
    tracker.start_accounting(np.ones(AGENT_COUNT, bool), 0)
    return tracker


def make_costs(step_count, agent_count=AGENT_COUNT):
    """The first `agent_count` agents incur 1 on each of their first `step_count` steps."""
    return 1.0 * np.outer(np.arange(STEP_COUNT) < step_count, np.arange(AGENT_COUNT) < agent_count)


def add_rollouts(tracker, *costs, reward=1.0, count=30):
    for _ in range(count):
        tracker.add_rollout(Rollout(np.full(SHAPE, reward), np.dstack(costs), DONES, np.ones(SHAPE, bool)))
    return tracker.multiplier.values


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at least 5", Budget("c", 5, direction=Direction.AT_LEAST)),
        (" At  Least 80 % of Steps", Budget("c", 0.8, Unit.SHARE_OF_STEPS, Direction.AT_LEAST)),
        ("at least 95% of episodes", Budget("c", 0.95, Unit.SHARE_OF_EPISODES, Direction.AT_LEAST)),
        ("at most 1% of steps", Budget("c", 0.01, Unit.SHARE_OF_STEPS)),
    ],
)
def test_parse_prefix_sets_direction(text, expected):
    assert Budget.parse("c", text) == expected


@pytest.mark.parametrize(
    "text",
    ["at least", "at least -1", "at least 5%", "at least 101% of steps", "at least at most 5", "least 5"],
)
def test_parse_invalid_lower_bound_raises_with_whole_text(text):
    with pytest.raises(UsageError, match=text):
        Budget.parse("c", text)


@given(st.from_regex(r"(?i)\s?at\s{0,2}(least|most)\s?[\d.e-]{0,4}%?( of (step|episode)s)?", fullmatch=True))
def test_parse_fuzzed_prefix_parses_or_raises(text):
    try:
        budget = Budget.parse("c", text)
    except UsageError:
        return
    assert 0 <= budget.upper_limit < np.inf


@given(BUDGETS)
def test_threshold_and_status_round_trip(budget):
    assert parse_threshold(to_threshold([budget])) == [budget]
    assert Budget.from_status("c", budget.to_status()) == budget


@given(BUDGETS, st.integers(0, 999).map(lambda permille: (permille + 0.5) / 1000))
def test_load_exceeds_1_exactly_when_limit_is_broken(budget, amount):
    is_broken = amount < budget.limit if budget.is_lower_bound else amount > budget.limit
    assert (budget.compute_load(amount) > 1) == is_broken
    assert budget.reflect_amount(budget.reflect_amount(amount)) == pytest.approx(amount)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("at least 5", "at least 4", True),
        ("at least 4", "at least 5", False),
        (4, "at least 5", False),
        (4, 5, True),
    ],
)
def test_implies_compares_in_budget_direction(first, second, expected):
    assert Budget.parse("c", first).implies(Budget.parse("c", second)) == expected


def test_meter_negates_signals_and_counts_episode_once():
    limits = {"a": "at least 2", "b": "at least 75% of steps", "c": "at least 50% of episodes"}
    meter = CostMeter(parse_threshold(limits), 1)
    meter.update_repeat_weights([0, 0, 1])
    costs = np.repeat(np.array([0.0, 3, 3])[:, None, None], 3, axis=2)
    measurement = meter.measure_rollout(costs, np.zeros((3, 1), bool))
    penalties = (measurement.weights * measurement.signals)[:, 0].T
    assert penalties.tolist() == [[0, -3, -3], [0.75, -0.25, -0.25], [0, -1, 0]]
    assert meter.compute_min_values(8).tolist() == [-np.inf, -2, -1]


@pytest.mark.parametrize(
    ("limit", "low_costs", "high_costs", "expected_mean"),
    [
        ("at least 5", (3,), (8,), 8),
        ("at least 80% of steps", (6,), (9,), 0.9),
        ("at least 15% of steps", (1,), (2,), 0.2),
        ("at least 80% of episodes", (5, 10), (5, 19), 0.95),
    ],
)
def test_lambda_rises_below_limit_and_falls_above(limit, low_costs, high_costs, expected_mean):
    tracker = make_tracker(limit)
    peak = add_rollouts(tracker, make_costs(*low_costs))
    assert add_rollouts(tracker, make_costs(*high_costs), count=40) < peak / 2
    status = tracker.get_status(0)["costs"]["cost"]
    assert (status["direction"], status["mean"]) == ("at_least", pytest.approx(expected_mean, rel=0.01))


def test_dual_ascent_adds_shortfall():
    tracker = make_tracker("at least 5", rule=UpdateRule(0.5))
    assert add_rollouts(tracker, make_costs(3), count=1) == pytest.approx(1)


@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_lambda_for_100_percent_stops_rising_once_met(unit):
    tracker = make_tracker(f"at least 100% of {unit}")
    add_rollouts(tracker, make_costs(10, 19)[:, ::-1])
    value = add_rollouts(tracker, make_costs(10), count=3)
    assert add_rollouts(tracker, make_costs(10)) == pytest.approx(value)
    assert value > 0


@pytest.mark.parametrize("limit", ["at least 0", "at least 0% of steps", "at least 0% of episodes"])
def test_limit_of_0_has_no_lambda_and_no_finding(limit):
    tracker = make_tracker(limit)
    assert add_rollouts(tracker, make_costs(0)) == 0
    tracker.update_findings(1, 1, force=True)
    assert tracker.findings == []


def test_zero_reward_keeps_lambda_of_tightest_budget():
    tracker = make_tracker({"tight": "at least 8", "slack": "at least 5"}, initial_lambda=1)
    tight, slack = add_rollouts(tracker, make_costs(9), make_costs(9), reward=0)
    assert tight == pytest.approx(1)
    assert slack < 0.5


def test_vanishing_reward_does_not_shrink_scale_of_lambda():
    tracker = make_tracker("at least 5")
    add_rollouts(tracker, make_costs(3), reward=-0.1, count=1)
    add_rollouts(tracker, make_costs(3), reward=-1e-9, count=100)
    assert tracker.estimator.statistics[0].exchange_rate == pytest.approx(0.1)


def test_restored_accounting_continues_like_original():
    limits = {"a": "at least 2", "b": "at least 90% of episodes"}
    original, restored = make_tracker(limits), make_tracker(limits)
    add_rollouts(original, make_costs(7), make_costs(1, 12), count=3)
    restored.load_state_dict(original.state_dict())
    restored.restore_accounting(original.export_accounting())
    restored.start_accounting(np.ones(AGENT_COUNT, bool), 0)
    for tracker in (original, restored):
        add_rollouts(tracker, make_costs(1), make_costs(1, 18), reward=0.5, count=1)
    assert restored.statuses == original.statuses
