"""Costs that a model reads from a VecEnv's infos."""

from contextlib import closing

import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import SubprocVecEnv

from godot_safe_rl import LagrangianCallback, LagrangianPPO, UsageError
from godot_safe_rl.algorithms.common.vec_env import step_arrays
from support.envs import LateCostEnv, ReusedInfoEnv

_OPTIONS = {"n_steps": 20, "batch_size": 20, "n_epochs": 1}


@pytest.mark.filterwarnings("ignore:λ moves once a rollout")
@pytest.mark.parametrize("uses_callback", [False, True])
@pytest.mark.parametrize(
    ("env_class", "name", "expected"),
    [(ReusedInfoEnv, "cost", 1), (LateCostEnv, "cost", 100.1), (LateCostEnv, "crash", 100)],
)
def test_learn_counts_reused_and_late_costs(uses_callback, env_class, name, expected):
    if uses_callback:
        owner = LagrangianCallback({name: 200})
        PPO("MlpPolicy", env_class(), **_OPTIONS).learn(20, owner)
    else:
        owner = LagrangianPPO("MlpPolicy", env_class(), constraint_threshold={name: 200}, **_OPTIONS).learn(
            20
        )
    assert owner.constraints.statuses[0].episode_cost == pytest.approx(expected)


@pytest.mark.slow
def test_step_arrays_with_reused_info_in_subprocess_raises():
    with closing(SubprocVecEnv([ReusedInfoEnv], "fork")) as env:
        env.reset()
        with pytest.raises(UsageError, match="same info dict"):
            [step_arrays(env, np.zeros((1, 1)), ["cost"]) for _ in range(5)]
