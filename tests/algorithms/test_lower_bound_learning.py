"""What a lower bound does to a policy. Ten steps at a throttle of 0.7 cover 7, for an effort of 4.9."""

import numpy as np
import pytest
from stable_baselines3 import PPO

from godot_safe_rl import (
    CPO,
    LagrangianCallback,
    LagrangianPPO,
    LagrangianTD3,
    LagrangianTRPO,
    TrainingWarning,
)
from support.envs import ThrottleEnv, make_vec_env

OPTIONS = {"n_steps": 40, "batch_size": 160, "seed": 0}

pytestmark = pytest.mark.slow


class DistanceEnv(ThrottleEnv):
    """The reward is a penalty on effort, so only a lower bound makes the agent move."""

    def compute_outcome(self, action):
        throttle = (float(action[0]) + 1) / 2
        costs = {"distance": throttle, "heat": throttle**2, "idle": 1 - throttle}
        return -self.reward_scale * throttle**2, {"costs": costs}


def compute_distance(model):
    return 10 * (model.predict(np.ones((5000, 1), np.float32))[0] + 1).mean() / 2


@pytest.mark.parametrize("algorithm", [LagrangianPPO, LagrangianTRPO, CPO, LagrangianTD3, PPO])
def test_tiny_effort_penalty_settles_near_lower_bound(algorithm):
    env, threshold = make_vec_env(DistanceEnv, reward_scale=1e-4), {"distance": "at least 7"}
    if algorithm is PPO:
        model = PPO("MlpPolicy", env, lambda remaining: 3e-3 * max(remaining, 0), n_epochs=4, **OPTIONS)
        model.learn(32_000, LagrangianCallback(threshold))
    elif algorithm is LagrangianTD3:
        model = algorithm("MlpPolicy", env, constraint_threshold=threshold, steps_per_update=64, seed=0)
        model.learn(64_000)
    else:
        model = algorithm("MlpPolicy", env, constraint_threshold=threshold, **OPTIONS).learn(32_000)
    assert compute_distance(model) == pytest.approx(7.15, abs=0.5)


def test_zero_reward_holds_lower_and_upper_bound():
    env, threshold = make_vec_env(DistanceEnv, reward_scale=0), {"distance": "at least 7", "heat": 7.5}
    model = LagrangianPPO("MlpPolicy", env, constraint_threshold=threshold, **OPTIONS).learn(32_000)
    assert all(s.budget.compute_load(s.episode_cost) < 1 for s in model.constraints.statuses)


def test_conflicting_budgets_end_with_finding_that_names_them():
    threshold = {"distance": "at least 7", "heat": 2, "idle": 9.5}
    model = LagrangianPPO("MlpPolicy", make_vec_env(DistanceEnv), constraint_threshold=threshold, **OPTIONS)
    with pytest.warns(TrainingWarning):
        model.learn(32_000)
    [finding] = model.diagnosis
    assert "'distance' (at least 7) and 'heat' (2) seem to conflict" in finding.message
