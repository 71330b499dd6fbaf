import numpy as np
import pytest

from godot_safe_rl.algorithms.off_policy.schedule import Schedule
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier
from godot_safe_rl.constraints.tracker import ConstraintTracker

ROLLOUT_STEPS = 2000


def run_schedule(get_reward, get_cost, **fields):
    """Return the finished schedule and its last step. Episodes are one step long, and the budget is 1."""
    schedule, tracker, ones = Schedule(**fields), ConstraintTracker(LagrangeMultiplier()), np.ones((1, 32))
    tracker.set_budgets([Budget("lava", 1)])
    tracker.start_accounting(ones[0] > 0, 0)
    step = 0
    while not schedule.is_finished(step):
        costs = get_cost(step) * np.tile([0, 2.0], 16)[None, :, None]
        tracker.add_rollout(Rollout(get_reward(step) * ones, costs, ones > 0, ones > 0), None)
        step += ROLLOUT_STEPS
        schedule.add_rollout(step, tracker, is_random=step == ROLLOUT_STEPS)
    return schedule, step


@pytest.mark.parametrize("rise_steps", [10_000, 100_000])
def test_schedule_explores_until_reward_plateaus(rise_steps):
    schedule, step = run_schedule(lambda step: min(1, step / rise_steps), lambda _: 0.5)
    assert rise_steps < schedule.anneal_step <= max(48_000, 2 * rise_steps)
    assert step == 2 * schedule.anneal_step + 48_000


@pytest.mark.parametrize(("safe_step", "is_within"), [(150_000, True), (10**9, False)])
def test_schedule_over_budget_continues_for_bounded_time(safe_step, is_within):
    schedule, step = run_schedule(lambda step: min(1, step), lambda step: 0.5 if step >= safe_step else 2)
    assert schedule.is_within_targets == is_within
    assert 150_000 < step <= 3 * schedule.end_step


def test_schedule_last_rollout_over_budget_continues_although_mean_is_within():
    end_step = run_schedule(lambda step: min(1, step), lambda _: 0.1)[1]
    schedule, step = run_schedule(
        lambda step: min(1, step), lambda step: 6 if step == end_step - 2000 else 0.1
    )
    assert (step > end_step, schedule.is_within_targets) == (True, True)


@pytest.mark.parametrize("min_step", [100_000, 600_000])
def test_schedule_explores_until_min_exploration_step(min_step):
    schedule, _ = run_schedule(lambda step: min(1, step), lambda _: 0.5, min_exploration_step=min_step)
    assert schedule.anneal_step == min_step


@pytest.mark.parametrize(
    ("rise_step", "low", "high"), [(1, 32_000, 32_000), (45_000, 45_000, 110_000), (10**9, 128_000, 128_000)]
)
def test_schedule_postpones_feedback_until_reward_exceeds_noise(rise_step, low, high):
    """The cost falls at once, as it does when an agent learns only to stand still."""
    rng = np.random.default_rng(0)
    schedule, _ = run_schedule(
        lambda step: (step >= rise_step) + rng.normal(0, 0.02), lambda step: 0.5 if step else 50
    )
    assert low <= schedule.feedback_step <= high
    assert schedule.anneal_step >= 1.5 * schedule.feedback_step


def test_plan_steps_shortened_during_annealing_keeps_noise_continuous():
    schedule = Schedule()
    schedule.plan_steps(0, 900)
    noise_scale = schedule.get_noise_scale(600)
    schedule.plan_steps(600, 700)
    assert schedule.get_noise_scale(600) == pytest.approx(noise_scale)
    assert (schedule.get_noise_scale(700), schedule.is_finished(700)) == (pytest.approx(0.05), True)
