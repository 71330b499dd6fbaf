import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.constraints.accounting import LifeTable


def generate_estimates(draw_length, agents, steps, rollouts):
    """The estimate after each rollout, at a cost of 1 a step."""
    table = LifeTable(np.ones(agents, bool), 1)
    remaining = np.array([draw_length(0) for _ in range(agents)])
    for rollout in range(rollouts):
        dones = np.zeros((steps, agents), bool)
        for done in dones:
            remaining -= 1
            done[:] = remaining == 0
            remaining[done] = [draw_length(rollout) for _ in range(done.sum())]
        table.add_rollout(np.ones((steps, agents, 1)), dones)
        yield table.estimate_means()[0] if table.is_complete else None


def test_life_table_is_unknown_until_first_episode_then_exact():
    assert list(generate_estimates(lambda _: 100, 4, 30, 6)) == [None, None, None, 100, 100, 100]


def test_life_table_mixed_lengths_is_unbiased():
    rng = np.random.default_rng(0)
    results = [e for e in generate_estimates(lambda _: rng.choice([10, 190]), 256, 16, 200) if e is not None]
    assert results == pytest.approx([100] * len(results), rel=0.35)
    assert np.mean(results) == pytest.approx(100, rel=0.05)


def test_life_table_tracks_shortening_episodes():
    results = list(generate_estimates(lambda rollout: 200 if rollout < 10 else 20, 64, 32, 20))
    assert results[9] == 200
    assert results[-1] == pytest.approx(20)


def test_life_table_excludes_partial_first_episode():
    table = LifeTable(np.zeros(1, bool), 1)
    table.add_rollout(np.ones((2, 1, 1)), np.array([[False], [True]]))
    assert not table.is_complete
    table.add_rollout(np.ones((5, 1, 1)), np.arange(5)[:, None] == 4)
    assert table.estimate_means() == [5]


@given(st.lists(st.lists(st.floats(0, 100), min_size=1, max_size=9), min_size=1, max_size=12))
def test_life_table_complete_episodes_equals_mean(episodes):
    table = LifeTable(np.ones(1, bool), 1)
    dones = np.concatenate([np.arange(len(costs)) == len(costs) - 1 for costs in episodes])
    table.add_rollout(np.concatenate(episodes)[:, None, None], dones[:, None])
    assert table.estimate_means()[0] == pytest.approx(np.mean([sum(costs) for costs in episodes]))
