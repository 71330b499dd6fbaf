"""Small environments with known rewards and costs."""

import sys

import gymnasium as gym
import numpy as np
import pytest

needs_mujoco = pytest.mark.skipif(
    sys.version_info >= (3, 12), reason="MuJoCo 2 has no wheels for this Python"
)


def make_zero_actions(env):
    return np.zeros((env.num_envs, *env.action_space.shape))


def make_vec_env(env_class, agents=8, **options):
    from stable_baselines3.common.vec_env import DummyVecEnv

    return DummyVecEnv([lambda: env_class(**options)] * agents)


class ThrottleEnv(gym.Env):
    """Each step earns the throttle u in [0, 1], and costs u² of heat and 0.01·u of wear."""

    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def __init__(self, length=10, cost_scale=1.0, reward_scale=1.0, terminates=False):
        self.length, self.terminates = length, terminates
        self.cost_scale, self.reward_scale = cost_scale, reward_scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.step_count = 0
        return self.get_observation(), {}

    def get_observation(self):
        return np.ones(1, np.float32)

    def compute_outcome(self, action):
        throttle = (float(action[0]) + 1) / 2
        costs = {"heat": self.cost_scale * throttle**2, "wear": self.cost_scale * 0.01 * throttle}
        return self.reward_scale * throttle, {"cost": sum(costs.values()), "costs": costs}

    def step(self, action):
        self.step_count += 1
        reward, info = self.compute_outcome(action)
        is_done = self.step_count == self.length
        return (
            self.get_observation(),
            reward,
            is_done and self.terminates,
            is_done and not self.terminates,
            info,
        )


class ConstantEnv(ThrottleEnv):
    """Each step earns 1 and reports the same info for every action."""

    def __init__(self, info=None, **options):
        super().__init__(**options)
        self.info = {"cost": 1.0} if info is None else info

    def compute_outcome(self, action):
        return 1.0, dict(self.info)


class LateCostEnv(ThrottleEnv):
    """An episode of 5 steps costs 0.1 of fuel, and 100 of crash, which only its last step names."""

    def __init__(self):
        super().__init__(length=5)

    def compute_outcome(self, action):
        return 1.0, {"costs": {"fuel": 0.02} | ({"crash": 100.0} if self.step_count == 5 else {})}


class ReusedInfoEnv(ThrottleEnv):
    """The last of 5 steps costs 1. `step` and `reset` update and return the same info dict."""

    def __init__(self):
        super().__init__(length=5)
        self.info = {}

    def reset(self, **options):
        self.info["cost"] = 0.0
        return super().reset(**options)[0], self.info

    def compute_outcome(self, action):
        self.info["cost"] = float(self.step_count == 5)
        return 1.0, self.info
