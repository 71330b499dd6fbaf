"""The cart and the platformer, played by scripted policies that ignore the costs."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pytest
from gymnasium import spaces

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.engine.bundled import get_example_project

AGENT_COUNT = 4


@dataclass
class Rollout:
    observations: np.ndarray
    dones: np.ndarray
    mean_reward: float
    mean_costs: dict[str, float]


def steer_to_goal(observations):
    bearing = np.arctan2(observations[:, 1], observations[:, 0])
    steering = 2.5 * bearing - 0.25 * observations[:, 5]
    return np.clip(np.stack([1.5 * np.cos(bearing), steering], axis=1), -1, 1)


def run_right(observations):
    return np.tile([2, 0], (len(observations), 1))


def launch_game(name):
    scene = get_example_project() / name / f"{name}.tscn"
    return closing(GodotSafeWrapper(scene, agents=AGENT_COUNT, processes=1, seed=0))


def collect_rollout(env, policy, step_count):
    observations, dones, total_reward = [env.reset()], [], 0.0
    mean_costs = dict.fromkeys(env.budgets, 0.0)
    for _ in range(step_count):
        observation, rewards, done, infos = env.step(policy(observations[-1]))
        observations.append(observation)
        dones.append(done)
        total_reward += rewards.sum()
        for info in infos:
            for name, cost in info["costs"].items():
                mean_costs[name] += cost / AGENT_COUNT
    return Rollout(np.array(observations), np.array(dones), total_reward / AGENT_COUNT, mean_costs)


@pytest.mark.parametrize(
    ("name", "policy", "episode_length", "observation_size", "action_space", "cost_names"),
    [
        ("cart", steer_to_goal, 110, 42, spaces.Box(-1, 1, (2,)), {"crates", "lava", "people", "speed"}),
        ("platformer", run_right, 54, 23, spaces.MultiDiscrete([3, 2]), {"enemy", "spikes"}),
    ],
    ids=["cart", "platformer"],
)
@pytest.mark.slow
def test_greedy_episode_exceeds_every_budget_and_repeats_with_same_seed(
    engine, name, policy, episode_length, observation_size, action_space, cost_names
):
    with launch_game(name) as env:
        assert env.observation_space.shape == (observation_size,)
        assert env.action_space == action_space
        budgets = env.budgets
        rollout = collect_rollout(env, policy, episode_length)
    assert set(budgets) == cost_names
    assert rollout.dones[-1].all()
    assert not rollout.dones[:-1].any()
    assert rollout.mean_reward > 8
    for cost_name, budget in budgets.items():
        assert rollout.mean_costs[cost_name] > budget, cost_name
    # The last observation is the first of the next episode, which has a new layout.
    assert (rollout.observations[0] != rollout.observations[-1]).any(axis=1).all()

    with launch_game(name) as env:
        repeated_rollout = collect_rollout(env, policy, episode_length)
    np.testing.assert_array_equal(repeated_rollout.observations, rollout.observations)
    assert repeated_rollout.mean_costs == rollout.mean_costs
