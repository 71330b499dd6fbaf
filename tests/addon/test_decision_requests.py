"""Agents that act when they request a decision."""

import numpy as np
import pytest

from godot_safe_rl.audit.episodes import collect_episodes


@pytest.mark.parametrize("packed", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_alternating_agents_get_one_active_step_for_each_decision(launch_case, packed):
    games = launch_case("pair", turn_ticks=3, packed=packed).games
    obs, decisions = games.reset(), [[], []]
    actions = np.array([[0.5], [0.25]])
    is_waiting = np.zeros(2, bool)
    for _ in range(7):
        step = games.step(np.where(is_waiting[:, None], -1, actions))
        assert (step.obs == obs)[step.waiting].all()
        for row in np.flatnonzero(step.active):
            decisions[row].append((obs[row, 0], step.rewards[row], step.costs["time"][row], step.dones[row]))
        obs, is_waiting = step.obs, step.waiting
    # The tick of the decision, and what followed it. The second agent's first one has the earlier costs too.
    assert decisions[0] == [(0, 3, 6, False), (6, 3, 6, False), (12, 3, 6, False), (18, 1, 2, True)]
    assert decisions[1] == [(3, 1.5, 9, False), (9, 1.5, 6, False), (15, 1.25, 5, True)]


def test_episode_length_with_decision_requests_counts_decisions(launch_case):
    games = launch_case("pair", turn_ticks=3, agents=2).games
    episodes = collect_episodes(games, lambda _: np.zeros((4, 1)), 12)
    assert episodes.costs["time"].tolist() == [20] * 12
    assert episodes.lengths.tolist() == (4 - episodes.agents % 2).tolist()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Some agents request")
def test_callback_on_plain_ppo_with_alternating_agents_is_refused(launch_case):
    from stable_baselines3 import PPO

    from godot_safe_rl import LagrangianCallback, UsageError

    env = launch_case("pair", turn_ticks=3)
    with pytest.raises(UsageError, match="wrong outcomes"):
        PPO("MlpPolicy", env, n_steps=32, device="cpu").learn(64, LagrangianCallback(1))
