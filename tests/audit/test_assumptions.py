import numpy as np
import pytest

from godot_safe_rl.audit.episodes import collect_episodes
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget
from support.toy_audit import RandomLengthEnv, make_episodes

# Rounds × processes × agents in a process.
SHAPE = (16, 4, 16)


@pytest.mark.parametrize(
    ("shared_shape", "unit", "unit_count"),
    [
        ((16, 4, 16), "episode", 1024),
        ((16, 4, 1), "round", 64),
        ((1, 4, 16), "agent", 64),
        ((1, 4, 1), "launch", 4),
    ],
)
def test_sampling_unit_follows_shared_outcome_and_interval_covers_mean(shared_shape, unit, unit_count):
    rng, tests = np.random.default_rng(0), []
    for _ in range(20):
        costs = rng.uniform(0, 20, shared_shape) + rng.uniform(0, 1, SHAPE)
        tests.append(BudgetTest(make_episodes(costs), Budget("lava", 8)))
    assert {(test.sampling_unit, test.unit_count, test.has_drift) for test in tests} == {
        (unit, unit_count, False)
    }
    assert all(estimate.low < 10.5 < estimate.high for estimate in map(BudgetTest.summarise, tests))


@pytest.mark.parametrize("slope", [0.2, -0.2])
def test_cost_with_trend_has_drift_and_is_not_within(slope):
    costs = np.random.default_rng(0).uniform(4, 8, SHAPE) + slope * np.arange(16)[:, None, None]
    test = BudgetTest(make_episodes(costs), Budget("lava", 100))
    assert (test.has_drift, test.verdict) == (True, "undecided")


def test_different_first_episode_is_no_drift():
    costs = np.random.default_rng(0).uniform(4, 8, SHAPE)
    costs[0] = 0
    test = BudgetTest(make_episodes(costs), Budget("lava", 20))
    assert (test.has_drift, test.verdict) == (False, "within")


@pytest.mark.parametrize("share", [0.005, 0.05, 1])
def test_independent_costs_raise_no_alarm(share):
    rng = np.random.default_rng(0)
    samples = (rng.random((100, 400)) < share) * rng.exponential(size=(100, 400))
    tests = [BudgetTest(make_episodes(costs), Budget("lava", 1)) for costs in samples]
    assert {(test.sampling_unit, test.has_drift) for test in tests} == {("episode", False)}


def test_costs_that_depend_on_episode_length_raise_no_alarm():
    for seed in range(10):
        episodes = collect_episodes(RandomLengthEnv(lengths=(1, 3, 30)), lambda obs: obs, 600, seed=seed)
        test = BudgetTest(episodes, Budget("lava", 1))
        assert (test.sampling_unit, test.has_drift) == ("episode", False)
