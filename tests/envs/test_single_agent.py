"""The habits of safe-RL tutorials: a Gymnasium `Env`, and assigning λ."""

import numpy as np
import pytest

from godot_safe_rl import LagrangianPPO, LagrangianTD3, SailingEnv, UsageError
from godot_safe_rl.envs.single_agent import GodotSafeEnv


def test_single_agent_env_returns_whole_episodes_with_costs(project):
    arguments = ["--case=parameters", "--parameters=%7B%22wind%22%3A%5B2%2C4%5D%7D"]
    with GodotSafeEnv(project, game_args=arguments, seed=0) as env:
        for _ in range(3):
            obs, _ = env.reset()
            assert env.observation_space.contains(obs)
            steps = [env.step(np.zeros(1, np.float32)) for _ in range(2)]
            assert [step[1:4] for step in steps] == [(1, False, False), (1, False, True)]
            assert sum(step[4]["cost"] for step in steps) == pytest.approx(obs[0])
            assert steps[-1][0][0] == obs[0]
        with pytest.raises(UsageError, match=r"Call reset\(\)"):
            env.step(np.zeros(1))


@pytest.mark.parametrize("model_class", [LagrangianPPO, LagrangianTD3])
def test_assigned_lambda_replaces_initial_value(model_class):
    model = model_class("MlpPolicy", SailingEnv(), constraint_threshold=3)
    model.lagrange_lambda = 2.5
    assert (model.lagrange_lambdas, model.uses_lambda_prior) == ({"cost": 2.5}, False)
    with pytest.raises(UsageError, match="no budget for 'lava'"):
        model.lagrange_lambdas = {"lava": 1}
