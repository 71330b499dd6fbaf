"""Offsets, units and sentinel values do not change the best policy, so they must not change learning."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from torch import nn

from godot_safe_rl import LagrangianCallback, LagrangianPPO, LagrangianTD3, SailingEnv
from support.envs import make_vec_env

pytestmark = pytest.mark.slow
BUDGET = 2
WINDS = np.linspace(0, 2, 4000, dtype=np.float32)


class DistortedSailingEnv(gym.Wrapper):
    """Its episodes terminate, so the critics cannot bootstrap an offset away."""

    def __init__(self, reward_offset=0, reward_scale=1, cost_offset=0, sentinel_rate=0):
        super().__init__(SailingEnv())
        self.distortions = reward_offset, reward_scale, cost_offset, sentinel_rate

    def step(self, action):
        reward_offset, reward_scale, cost_offset, sentinel_rate = self.distortions
        obs, reward, _, is_over, info = self.env.step(action)
        obs = np.float32([9999]) if self.np_random.random() < sentinel_rate else obs
        return (
            obs,
            reward_scale * reward + reward_offset,
            is_over,
            False,
            {"cost": info["cost"] + cost_offset},
        )


def assert_near_optimum(model):
    """A policy that ignores the wind earns 87% of the optimum for its cost."""
    sails = (model.predict(WINDS[:, None])[0][:, 0] + 1) / 2
    reward, cost = 20 * np.mean(WINDS * sails), 20 * np.mean(sails**2)
    assert 0.75 * BUDGET < cost < 1.05 * BUDGET
    assert reward > 0.93 * SailingEnv.optimum(cost).reward


@pytest.mark.parametrize(("model_class", "step_count"), [(LagrangianPPO, 250_000), (LagrangianTD3, 120_000)])
@pytest.mark.parametrize("distortion", [{"reward_offset": -100}, {"cost_offset": 10, "sentinel_rate": 0.01}])
def test_learn_distorted_signals_approaches_same_optimum(model_class, step_count, distortion):
    env, threshold = (
        make_vec_env(DistortedSailingEnv, 32, **distortion),
        BUDGET + 20 * distortion.get("cost_offset", 0),
    )
    options = {"steps_per_update": 64} if model_class is LagrangianTD3 else {}
    assert_near_optimum(
        model_class("MlpPolicy", env, constraint_threshold=threshold, seed=0, **options).learn(step_count)
    )


def test_callback_tiny_rewards_approaches_same_optimum():
    env = make_vec_env(DistortedSailingEnv, 32, reward_scale=1e-6)
    options = {"n_steps": 64, "batch_size": 256, "n_epochs": 4, "policy_kwargs": {"activation_fn": nn.ReLU}}
    model = PPO("MlpPolicy", env, lambda remaining: 3e-3 * remaining, seed=0, device="cpu", **options)
    assert_near_optimum(model.learn(250_000, callback=LagrangianCallback(BUDGET)))
