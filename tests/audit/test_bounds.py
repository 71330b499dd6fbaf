import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.audit.bounds import ALPHA, CAPPED_STRATEGY, RatioSample, compute_alpha


def compute_interval(values, cap):
    ones = np.ones(len(values))
    return RatioSample(np.array(values), ones, ones, cap, cap).compute_interval(0.04)


def test_interval_with_zero_costs_is_near_binomial_bound():
    exact = 1 - 0.04 ** (1 / 1000)
    low, high = compute_interval(np.zeros(1000), cap=1)
    assert low == 0
    assert exact < high < 1.15 * exact


@given(st.lists(st.floats(0, 7), min_size=1, max_size=40))
def test_interval_for_any_sample_contains_sample_mean(values):
    low, high = compute_interval(values, cap=7)
    assert 0 <= low <= np.mean(values) + 1e-9
    assert np.mean(values) - 1e-9 <= high <= 7
    assert low < high


def test_wealth_at_true_mean_has_expectation_of_one():
    """Two episodes that cost 0 or 10, with probabilities 0.7 and 0.3."""
    counts = np.array([[2, 0], [1, 1], [0, 2]])
    payoffs = (3 - np.array([0, 10])) / (10 - 3)
    wealths = np.exp(CAPPED_STRATEGY.compute_log_wealth(payoffs, counts))
    assert wealths @ [0.49, 0.42, 0.09] == pytest.approx(1)


def test_compute_alpha_over_all_confirmations_sums_to_alpha():
    assert 0.999 * ALPHA < sum(map(compute_alpha, range(1000))) < ALPHA
