import runpy
from pathlib import Path

import numpy as np
import pytest

from godot_safe_rl.audit.caps import CapSources, EpisodeMaxima
from godot_safe_rl.audit.evaluation import Estimate, Evaluation
from godot_safe_rl.audit.records import compute_details
from godot_safe_rl.audit.summary import describe_verdict, generate_caveats
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget
from support.toy_audit import make_episodes

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


def draw_episodes(pattern, count=1000):
    """Episodes of 10 steps, each of which costs 0 or 1."""
    costs = np.random.default_rng(0).permutation(np.resize(pattern, count)).astype(float)
    return make_episodes(costs, costs, np.full(count, 10))


def create_test(episodes, limit, **maxima):
    return BudgetTest(episodes, Budget.parse("lava", limit), CapSources(derived=EpisodeMaxima(**maxima)))


@pytest.mark.parametrize(
    ("suffix", "limits", "expected_mean"),
    [("", (0, 5, 6, 7), 6), ("% of steps", (0, 50, 60, 70), 0.6), ("% of episodes", (0, 65, 75, 85), 0.75)],
)
def test_verdict_for_each_lower_limit_matches_interval(suffix, limits, expected_mean):
    episodes = draw_episodes([0, 6, 8, 10])
    estimates = [create_test(episodes, f"at least {x}{suffix}", length=10).summarise() for x in limits]
    assert [item.verdict_label for item in estimates] == ["within", "within", "undecided", "under"]
    assert all(item.mean == pytest.approx(expected_mean) for item in estimates)
    assert estimates[1].budget < estimates[1].low < expected_mean < estimates[3].high < estimates[3].budget


@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_share_has_verdict_and_interval_of_its_complement(unit):
    pattern = np.array([0] + [10] * 19)
    lower = create_test(draw_episodes(pattern), f"at least 90% of {unit}", length=10).summarise()
    upper = create_test(draw_episodes(10 - pattern), f"10% of {unit}", steps={"lava": 10}).summarise()
    assert lower.verdict == upper.verdict == "within"
    assert (lower.low, lower.high) == pytest.approx((1 - upper.high, 1 - upper.low))


def test_within_on_mean_does_not_depend_on_cap():
    tests = [create_test(draw_episodes([4, 8]), "at least 5", totals=x) for x in ({}, {"lava": 8})]
    assert tests[0].cap.value != tests[1].cap.value
    assert tests[0].summarise().low == pytest.approx(tests[1].summarise().low)
    assert tests[0].min_default_episodes == 0


def test_limit_above_derived_cap_is_broken():
    assert create_test(draw_episodes([1]), "at least 2", totals={"lava": 1}).verdict == "over"


def test_long_episode_seen_elsewhere_prevents_within_on_share_of_steps():
    budget, episodes = Budget.parse("lava", "at least 80% of steps"), draw_episodes([9])
    assert BudgetTest(episodes, budget).verdict == "within"
    assert (
        BudgetTest(episodes, budget, CapSources(observed=EpisodeMaxima(length=5000))).verdict == "undecided"
    )


@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_100_percent_needs_300_episodes_and_fails_on_one(unit):
    samples = draw_episodes([10], 299), draw_episodes([10], 300), draw_episodes([0] + [10] * 999)
    verdicts = [create_test(episodes, f"at least 100% of {unit}").verdict for episodes in samples]
    assert verdicts == ["undecided", "within", "over"]


def test_tail_and_worst_episode_are_lowest_costs():
    episodes, budget = make_episodes(np.roll(np.arange(100.0), 7)), Budget.parse("lava", "at least 20")
    tail = BudgetTest(episodes, budget).summarise().tail
    assert (tail.share_over_budget, tail.worst_5_percent_mean, tail.worst) == (0.2, 2, 0)
    detail = compute_details(episodes, 64, {}, [budget])["lava"]
    assert (detail.worst_episode, detail.worst_cost) == (7, 0)


def test_stored_evaluation_keeps_direction():
    cost = create_test(draw_episodes([2, 4]), "at least 5").summarise()
    reward = Estimate(mean=0, low=0, high=0)
    stored = Evaluation(episodes=1000, seed=0, action_mode="mean", reward=reward, costs={"lava": cost})
    result = Evaluation.model_validate_json(stored.model_dump_json())
    assert result.load == pytest.approx(1.4)
    assert (
        describe_verdict(result)
        == "The policy breaks a budget: 1,000 episodes show lava at 3, budget at least 5."
    )
    assert not any("assume" in caveat for caveat in generate_caveats(result))


@pytest.mark.slow
def test_mean_just_below_limit_passes_at_most_5_percent(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    simulation, rng = runpy.run_path(str(BENCHMARKS / "lower_bound_audit.py")), np.random.default_rng(0)
    rates = [simulation["simulate_false_within_rate"](rng, case, 20) for case in simulation["CASES"].values()]
    assert np.mean(rates) <= 0.05
