import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import NormalisedFeatures
from godot_safe_rl.algorithms.off_policy import replay
from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy
from godot_safe_rl.algorithms.off_policy.replay import ReplayBuffer, Transitions
from godot_safe_rl.algorithms.off_policy.updates import Updater
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.meter import CostMeter


def make_step(index, dones, terminates=False):
    """The observation is the step's index and the agent's. The reward is the step's index."""
    dones = np.array(dones)
    obs = np.float32([[index, agent] for agent in range(len(dones))])
    rewards = obs[:, 0].astype(float)
    next_obs, active = obs + np.float32([1, 0]), np.ones_like(dones)
    return Transitions(
        obs, obs[:, :1], rewards, 2 * rewards[:, None], next_obs, dones, dones & terminates, active
    )


def fill_buffer(dones, capacity, terminates=False):
    buffer = ReplayBuffer(make_step(0, dones[0]), capacity)
    for index, step_dones in enumerate(dones):
        buffer.add_step(make_step(index, step_dones, terminates))
    return buffer


DONES = st.lists(st.lists(st.booleans(), min_size=3, max_size=3), min_size=1, max_size=20)


@given(DONES, st.integers(6, 40), st.integers(1, 5), st.integers(1, 3))
def test_sample_windows_stay_within_episode_and_buffer_after_reload(dones, capacity, length, agent_count):
    np.random.seed(0)
    buffer = fill_buffer(dones, capacity)
    assert len(buffer) == 3 * min(len(dones), capacity // 3)
    reloaded = ReplayBuffer.from_state_dict(buffer.state_dict(), agent_count, 1000)
    for source in (buffer, reloaded):
        windows, mask = source.sample_windows(30, length)
        for (first, agent), (end, last_agent), count in zip(
            windows.obs.astype(int), windows.next_obs.astype(int), mask.sum(axis=0), strict=True
        ):
            assert (end, last_agent) == (first + count, agent)
            assert len(dones) - capacity // 3 <= first < end <= len(dones)
            assert not any(dones[index][agent] for index in range(first, end - 1))
            assert source is reloaded or count == length or end == len(dones) or dones[end - 1][agent]


@given(DONES.filter(np.any), st.integers(6, 40), st.integers(1, 5))
def test_sample_windows_skip_inactive_steps_after_reload(actives, capacity, length):
    np.random.seed(0)
    buffer = ReplayBuffer(make_step(0, [False] * 3), capacity)
    for index, active in enumerate(actives):
        buffer.add_step(make_step(index, [False] * 3)._replace(active=np.array(active)))
    kept_steps = [np.flatnonzero(column)[-(capacity // 3) :].tolist() for column in np.transpose(actives)]
    for source in (buffer, ReplayBuffer.from_state_dict(buffer.state_dict(), 3, capacity)):
        assert len(source) == sum(map(len, kept_steps))
        windows, mask = source.sample_windows(30, length)
        for row, (first, agent) in enumerate(windows.obs.astype(int)):
            expected = kept_steps[agent][kept_steps[agent].index(first) :][:length]
            assert windows.rewards[mask[:, row], row].tolist() == expected


def test_buffer_size_is_limited_in_bytes(monkeypatch):
    monkeypatch.setattr(replay, "MAX_BYTES", 4000)
    buffer = fill_buffer([[False]] * 500, 10**9)
    assert 3500 < sum(array.nbytes for array in buffer.state_dict().values()) <= 4000


def test_state_dict_keeps_latest_steps_within_saved_bytes(monkeypatch):
    monkeypatch.setattr(replay, "MAX_SAVED_BYTES", 4000)
    state = fill_buffer([[False]] * 500, 1000).state_dict()
    assert 3500 < sum(array.nbytes for array in state.values()) <= 4000
    assert state["rewards"].ravel().tolist() == list(range(500 - len(state["rewards"]), 500))


@pytest.mark.parametrize(("terminates", "discount"), [(False, 0.25), (True, 0)])
def test_create_batch_matches_analytic_two_step_return(terminates, discount):
    """Rewards are 0, 1 and 2, with the episode's end after the 1. Their mean is 1 and their variance 2/3."""
    np.random.seed(0)
    buffer, meter = fill_buffer([[False], [True], [False]], 10, terminates), CostMeter([Budget("lava", 1)], 1)
    updater = Updater(ActorPolicy(Box(0, 9, (2,)), Box(-1, 1, (1,)), NormalisedFeatures), 1, 8, 2, 0.1)
    updater.update_statistics(buffer.get_latest(3), meter)
    updater.prepare_updates(0.5, np.zeros(1), np.zeros(2), 0.0, meter)
    windows, mask = buffer.sample_windows(30, 3)
    batch, row = updater.create_batch(windows, mask, meter), windows.obs[:, 0].argmin()
    expected = (0 + 0.5 * 1 - (1 - discount) * 1 / (1 - 0.5)) / np.sqrt(2 * 2 / 3)
    torch.testing.assert_close(batch.returns[row], torch.full((2,), expected))
    assert batch.discounts[row].tolist() == [discount] * 2
