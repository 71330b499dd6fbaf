import numpy as np
import pytest

from godot_safe_rl.audit.caps import CapSources, EpisodeMaxima
from godot_safe_rl.audit.planning import estimate_episode_count
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget
from support.toy_audit import make_episodes


def repeat_costs(pattern, count):
    return np.random.default_rng(0).permutation(np.resize(pattern, count))


def evaluate_costs(costs, limit, **cap_sources):
    caps = CapSources(**{key: EpisodeMaxima(totals={"lava": value}) for key, value in cap_sources.items()})
    return BudgetTest(make_episodes(costs), Budget.parse("lava", limit), caps).summarise()


def test_verdict_for_each_limit_matches_interval():
    estimates = [evaluate_costs(repeat_costs([0, 0, 0, 10], 1000), limit) for limit in (5, 2.5, 1, 0)]
    assert [estimate.verdict for estimate in estimates] == ["within", "undecided", "over", "over"]
    assert all(1 < estimate.low < 2.5 < estimate.high < 5 for estimate in estimates)


@pytest.mark.parametrize(("limit", "min_count"), [(0, 300), (1000, 100)])
def test_verdict_on_too_few_episodes_is_undecided(limit, min_count):
    estimate = evaluate_costs(np.zeros(5), limit, declared=1001)
    assert (estimate.verdict, estimate.more_episodes) == ("undecided", pytest.approx(min_count, abs=6))
    assert evaluate_costs(np.zeros(min_count), limit, declared=1001).verdict == "within"


def test_tail_with_known_costs_matches_hand_calculation():
    tail = evaluate_costs(np.append(np.zeros(80), np.arange(1.0, 21)), 5).tail
    assert (tail.share_with_cost, tail.share_over_budget) == (0.2, 0.15)
    assert (tail.percentile_95, tail.worst_5_percent_mean, tail.worst) == pytest.approx((15.05, 18, 20))
    clean_tail = evaluate_costs(np.zeros(1000), 0).tail
    assert clean_tail.share_with_cost_high == pytest.approx(1 - 0.025 ** (1 / 1000))


@pytest.mark.parametrize(("limit", "expected_verdict"), [(3, "within"), (2.2, "over")])
def test_more_episodes_when_undecided_is_near_required_count(limit, expected_verdict):
    more_episodes = evaluate_costs(repeat_costs([0, 0, 0, 10], 100), limit).more_episodes
    for factor, verdict in [(1.1, expected_verdict), (0.8, "undecided")]:
        count = 4 * round((100 + factor * more_episodes) / 4)
        assert evaluate_costs(repeat_costs([0, 0, 0, 10], count), limit).verdict == verdict
    assert evaluate_costs(repeat_costs([0, 0, 0, 10], 100), 2.5).more_episodes is None


def test_declared_cap_is_used_unless_an_episode_of_this_game_exceeded_it():
    costs = repeat_costs([0, 0, 0, 10], 100)
    tight, loose = evaluate_costs(costs, 5, declared=10), evaluate_costs(costs, 5, declared=1000)
    assert (tight.cap, tight.cap_is_declared, tight.verdict, loose.verdict) == (
        10,
        True,
        "within",
        "undecided",
    )
    exceeded = evaluate_costs(costs, 5, declared=9)
    assert (exceeded.cap, exceeded.cap_is_declared, exceeded.exceeded_cap) == (40, False, 9)
    assert evaluate_costs(costs, 5, declared=10, observed=500).cap == 500
    assert evaluate_costs(costs, 5, declared=10, inherited=500).cap == 10
    assert evaluate_costs(costs, 5, inherited=500).cap == 500


def test_rare_disaster_seen_in_training_prevents_within_and_is_over_on_large_sample():
    assert evaluate_costs(np.full(20_000, 0.5), 1, observed=10_000.5).verdict == "undecided"
    costs = 0.5 + 10_000 * (np.random.default_rng(0).random(300_000) < 0.0005)
    assert BudgetTest(make_episodes(costs), Budget("lava", 1)).verdict == "over"


def test_cap_in_another_unit_is_not_used():
    estimate = evaluate_costs(repeat_costs([0, 0, 0, 10], 100), "50% of steps", declared=10, observed=10)
    assert (estimate.cap, estimate.cap_is_declared) == (4, False)


def test_share_of_episodes_counts_episodes_with_any_cost():
    costs = repeat_costs([4] + [0] * 199, 1000)
    estimate = evaluate_costs(costs, "1% of episodes")
    assert (estimate.mean, estimate.verdict) == (0.005, "undecided")
    assert evaluate_costs(costs, "1.5% of episodes").verdict == "within"


def test_share_of_steps_weights_by_length_and_covers_true_share():
    """Short episodes violate on half of their steps, and long ones on 2%: 5.8% of all steps."""
    rng, true_share = np.random.default_rng(0), (0.5 * 10 + 0.02 * 115) / 125
    estimates = []
    for _ in range(40):
        lengths = rng.choice([10, 115], 1000)
        violations = rng.binomial(lengths, np.where(lengths == 10, 0.5, 0.02))
        episodes = make_episodes(9.0 * violations, violations, lengths)
        estimates.append(BudgetTest(episodes, Budget.parse("lava", "8% of steps")).summarise())
    assert np.mean([item.low < true_share < item.high for item in estimates]) >= 0.95
    assert {item.verdict for item in estimates} == {"within"}
    assert BudgetTest(episodes, Budget.parse("lava", "3% of steps")).verdict == "over"


@pytest.mark.parametrize(("pattern", "cap"), [([0, 0, 0, 16], 300), ([3, 5], 100), ([0] * 24 + [100], 100)])
def test_estimate_episode_count_is_near_count_that_decides(pattern, cap):
    count = estimate_episode_count(np.mean(pattern), np.std(pattern), cap, 5)
    for factor, verdict in [(1.3, "within"), (0.7, "undecided")]:
        costs = repeat_costs(pattern, len(pattern) * round(factor * count / len(pattern)))
        assert evaluate_costs(costs, 5, declared=cap).verdict == verdict
    assert estimate_episode_count(5, 1, cap, 5) == np.inf
