"""Budgets on a share of steps or of episodes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.constraints.budget import (
    Budget,
    Unit,
    compute_audit_episode_count,
    parse_threshold,
    to_threshold,
)
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.meter import CostMeter
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, UpdateRule
from godot_safe_rl.constraints.tracker import ConstraintTracker

BUDGETS = parse_threshold({"a": 1, "b": "10% of steps", "c": "10% of episodes"})


@pytest.mark.parametrize(
    ("text", "limit", "unit"),
    [
        (" 5 ", 5, Unit.PER_EPISODE),
        ("5% of steps", 0.05, Unit.SHARE_OF_STEPS),
        (" 0.7 %  Of Episodes ", 0.007, Unit.SHARE_OF_EPISODES),
        ("0%episode", 0, Unit.SHARE_OF_EPISODES),
    ],
)
def test_budget_parse_accepts_each_unit(text, limit, unit):
    assert Budget.parse("lava", text) == Budget("lava", limit, unit)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("5 %", "Say of what"),
        ("101% of steps", "at most 100"),
        ("5% of ticks", "or a share"),
        ("% of steps", "share"),
    ],
)
def test_budget_parse_ambiguous_share_raises(text, cause):
    with pytest.raises(UsageError, match=cause):
        Budget.parse("lava", text)


@given(st.floats(0, 100, allow_subnormal=False), st.sampled_from(["", "% of steps", "% of episodes"]))
def test_budget_threshold_round_trips(number, unit):
    budgets = parse_threshold(f"{number}{unit}")
    assert parse_threshold(to_threshold(budgets)) == budgets


def test_audit_episode_count_grows_for_small_share():
    limits = [
        "0.1",
        "1% of steps",
        "0% of episodes",
        "20% of episodes",
        "1% of episodes",
        "1e-9% of episodes",
    ]
    assert [compute_audit_episode_count(parse_threshold(limit)) for limit in limits] == [1000] * 4 + [
        5000,
        100_000,
    ]


@given(
    st.lists(st.lists(st.sampled_from([0, 0, 2.5]), min_size=1, max_size=6), min_size=1, max_size=6),
    st.data(),
)
def test_meter_totals_are_independent_of_rollout_boundaries(episodes, data):
    costs = np.concatenate(episodes)[:, None, None].repeat(3, axis=2)
    dones = np.concatenate([np.arange(len(steps)) == len(steps) - 1 for steps in episodes])[:, None]
    cuts = sorted(data.draw(st.sets(st.integers(1, len(dones)))) - {len(dones)})
    meter, totals = CostMeter(BUDGETS, 1), np.zeros(3)
    for part, ends in zip(np.split(costs, cuts), np.split(dones, cuts), strict=True):
        measurement = meter.measure_rollout(part, ends)
        meter.commit_rollout(part, ends)
        totals += measurement.amounts.sum(axis=(0, 1))
        assert measurement.signals[..., 1] == pytest.approx(measurement.amounts[..., 1] - 0.1)
    assert totals.tolist() == [costs[..., 0].sum(), np.count_nonzero(costs[..., 0]), sum(map(any, episodes))]


def test_tracker_updates_each_lambda_in_its_unit():
    """Of two episodes, one has 3 costly steps in 4, and the other none in 6."""
    costs = np.array([5.0, 5, 0, 5, 0, 0, 0, 0, 0, 0])[:, None, None].repeat(3, axis=2)
    tracker = ConstraintTracker(LagrangeMultiplier(UpdateRule(learning_rate=1)))
    tracker.set_budgets(BUDGETS)
    tracker.start_accounting(np.ones(1, bool), 0)
    tracker.add_rollout(
        Rollout(np.ones((10, 1)), costs, np.isin(np.arange(10), [3, 9])[:, None], np.ones((10, 1), bool))
    )
    assert [s.episode_cost for s in tracker.statuses] == pytest.approx([7.5, 0.3, 0.5])
    assert [s.lam for s in tracker.statuses] == pytest.approx([6.5, 0.2, 0.4])
