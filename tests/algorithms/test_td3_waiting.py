"""`LagrangianTD3` on agents whose outcome arrives some steps after their decision."""

import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

from godot_safe_rl import LagrangianTD3
from godot_safe_rl.specs.step import Step
from support.envs import ThrottleEnv

AGENT_COUNT = 64


class DelayedEnv(DummyVecEnv):
    """A step completes each agent's decision with probability 1/3. Its reward is the applied action."""

    def __init__(self):
        super().__init__([ThrottleEnv] * AGENT_COUNT)
        self.rng, self.active_count = np.random.default_rng(0), 0
        self.waiting, self.applied = np.zeros(AGENT_COUNT, bool), np.zeros(AGENT_COUNT)

    def step_wait(self):
        raise NotImplementedError

    def step_wait_arrays(self):
        self.applied = np.where(self.waiting, self.applied, self.actions[:, 0])
        active, obs = self.rng.random(AGENT_COUNT) < 1 / 3, np.ones((AGENT_COUNT, 1), np.float32)
        self.waiting, self.active_count = ~active, self.active_count + active.sum()
        costs = {"heat": 1.0 * active}
        return Step(obs, self.applied * active, costs, active, active, obs[active], {}, active, ~active), []


def test_learn_stores_applied_action_and_counts_only_decisions():
    env = DelayedEnv()
    options = {"constraint_threshold": {"heat": 9}, "learning_starts": 1, "steps_per_update": 256, "seed": 0}
    model = LagrangianTD3("MlpPolicy", env, **options).learn(4000)
    assert model.num_timesteps == len(model.replay_buffer) == env.active_count
    windows, _ = model.replay_buffer.sample_windows(1000, 1)
    np.testing.assert_allclose(windows.actions[:, 0], windows.rewards[0], atol=1e-6)
