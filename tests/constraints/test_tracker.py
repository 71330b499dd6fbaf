"""How λ responds to episodes of awkward lengths."""

import numpy as np
import pytest

from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier
from godot_safe_rl.constraints.tracker import ConstraintTracker

SHAPE = STEP_COUNT, AGENT_COUNT = 32, 16
NO_DONES = np.zeros(SHAPE, bool)


def make_tracker(limit):
    tracker = ConstraintTracker(LagrangeMultiplier())
    tracker.set_budgets(parse_threshold(limit))
    tracker.start_accounting(np.ones(AGENT_COUNT, bool), 0)
    return tracker


def add_rollout(tracker, cost, dones=NO_DONES, active=~NO_DONES):
    costs = (np.broadcast_to(cost, SHAPE) * active)[..., None]
    tracker.add_rollout(Rollout(1.0 * active, costs, dones, active))
    return tracker.multiplier.first_value


@pytest.mark.parametrize("limit", [10, "10% of steps", "10% of episodes"])
def test_tracker_no_finished_episode_raises_lambda_from_first_rollout(limit):
    tracker = make_tracker(limit)
    assert 0 < add_rollout(tracker, 1.0) < add_rollout(tracker, 1.0)
    assert tracker.statuses[0].episode_cost is None


def test_tracker_no_finished_episode_lowers_lambda_when_cost_stops():
    tracker = make_tracker(10)
    peak = [add_rollout(tracker, 1.0) for _ in range(10)][-1]
    assert [add_rollout(tracker, 0.0) for _ in range(10)][-1] < peak / 2


def test_tracker_zero_budget_stops_raising_lambda_when_cost_stops():
    tracker, rng = make_tracker(0), np.random.default_rng(0)
    values = [add_rollout(tracker, float(index < 30), rng.random(SHAPE) < 0.02) for index in range(200)]
    assert 0 < values[-1] == values[31] <= values[29]


def test_tracker_one_endless_agent_does_not_freeze_estimate():
    tracker, dones = make_tracker(8), NO_DONES.copy()
    dones[15::16, 1:] = True
    values = [add_rollout(tracker, 1.0, dones) for _ in range(20)]
    assert tracker.statuses[0].episode_cost == pytest.approx(16, rel=0.05)
    assert values[-1] > values[5] > 0
    assert tracker.max_episode_costs == {"cost": 20 * STEP_COUNT}


def test_tracker_inactive_steps_do_not_dilute_step_share():
    tracker, dones, active = make_tracker("10% of steps"), NO_DONES.copy(), ~NO_DONES
    dones[-1], active[:16] = True, False
    add_rollout(tracker, np.arange(STEP_COUNT)[:, None] % 2, dones, active)
    assert (tracker.statuses[0].episode_cost, tracker.statuses[0].violation_rate) == (0.5, 0.5)


def test_tracker_constant_cost_offset_does_not_change_lambda_direction():
    tracker, dones = make_tracker(322), NO_DONES.copy()
    dones[-1] = True
    values = [add_rollout(tracker, 10 + (np.arange(STEP_COUNT)[:, None] < 1), dones) for _ in range(5)]
    assert values == [0] * 5
    assert add_rollout(tracker, 10 + (np.arange(STEP_COUNT)[:, None] < 4), dones) > 0


def test_tracker_episode_count_with_shortening_episodes_is_exact():
    tracker, last_step = make_tracker(10), np.arange(STEP_COUNT)[:, None] == STEP_COUNT - 1
    add_rollout(tracker, 1.0)
    add_rollout(tracker, 1.0, NO_DONES | last_step)
    add_rollout(tracker, 1.0, ~NO_DONES)
    assert tracker.episode_count == AGENT_COUNT * (1 + STEP_COUNT)
    tracker.set_budgets(parse_threshold(20))
    assert tracker.episode_count == 0
