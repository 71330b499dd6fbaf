"""`LagrangianTD3` as an SB3 model. On `ThrottleEnv`, a heat budget of 2.5 allows a reward of 5, at λ = 1."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from godot_safe_rl import LagrangianTD3, SailingEnv, UsageError
from support.envs import ConstantEnv, ThrottleEnv, make_vec_env
from support.runs import FIXTURES, read_scalars

FAST_OPTIONS = {"learning_starts": 1, "steps_per_update": 128, "batch_size": 32, "seed": 0}
BOX = spaces.Box(-1, 1, (2,))


def make_model(threshold, env=None, **options):
    env = env or make_vec_env(ThrottleEnv, 64)
    return LagrangianTD3("MlpPolicy", env, constraint_threshold=threshold, **FAST_OPTIONS | options)


@pytest.mark.parametrize(
    ("observations", "actions"),
    [
        (BOX, spaces.Box(3, 7, (2, 2))),
        (spaces.Discrete(4), spaces.Discrete(3, start=5)),
        (spaces.Dict(a=BOX, b=spaces.Discrete(3)), spaces.MultiBinary(2)),
        (BOX, spaces.MultiDiscrete([9, 9, 2])),
    ],
)
def test_learn_every_space_finds_highest_action(observations, actions):
    observation = observations.sample()

    class Env(ConstantEnv):
        observation_space, action_space = observations, actions

        def get_observation(self):
            return observation

        def compute_outcome(self, action):
            return float(np.sum(action)), self.info.copy()

    options = FAST_OPTIONS | {"constraint_threshold": 99, "steps_per_update": 24, "learning_rate": 0.01}
    model = LagrangianTD3("MultiInputPolicy", make_vec_env(Env, 256), **options).learn(8192)
    action = model.predict(observation, deterministic=True)[0]
    assert action in actions
    assert action.sum() >= 0.95 * {spaces.Box: 28, spaces.Discrete: 7, spaces.MultiBinary: 2}.get(
        type(actions), 17
    )


def test_load_restores_policy_critics_and_lambda_and_continues(tmp_path):
    model = make_model({"heat": 1, "wear": "5% of episodes"}).learn(6000)
    model.save(tmp_path / "model")
    loaded, obs = LagrangianTD3.load(tmp_path / "model", make_vec_env(ThrottleEnv, 32)), np.float32([[1]])
    assert loaded.lagrange_lambdas == model.lagrange_lambdas
    assert (loaded.lagrange_lambda > 0, loaded.constraint_threshold) == (True, model.constraint_threshold)
    torch.testing.assert_close(loaded.updater.state_dict(), model.updater.state_dict())
    assert loaded.predict(obs)[0] == model.predict(obs)[0]
    assert loaded.learn(4096, reset_num_timesteps=False).num_timesteps == 6144 + 4096
    assert not torch.equal(loaded.policy.layers[-1].bias, model.policy.layers[-1].bias)


def test_load_released_zip_restores_model_and_continues_learning():
    """The expected values are what the code that saved the zip printed. `lr_schedule` would be bytecode."""
    path, obs = FIXTURES / "td3-autograd" / "model", np.float32([1.5])
    model = LagrangianTD3.load(path, make_vec_env(SailingEnv, 8), custom_objects={"lr_schedule": None})
    moments = model.updater.actor_optimizer.state_dict()["state"][0]
    assert (moments["step"], moments["exp_avg"][1].item()) == (16, pytest.approx(-1.4872e-4, rel=1e-4))
    assert (model.predict(obs)[0].item(), model.lagrange_lambda) == pytest.approx((0.10419723, 0.18028873))
    model.learn(4096, reset_num_timesteps=False)
    assert model.predict(obs)[0].item() != pytest.approx(0.10419723, abs=1e-3)


def test_learn_logs_constraint_tags_and_runs_sb3_callbacks(tmp_path):
    evaluation = EvalCallback(VecMonitor(make_vec_env(ThrottleEnv, 1)), eval_freq=32, verbose=0)
    model = make_model({"heat": 1}, VecMonitor(make_vec_env(ThrottleEnv, 64)), tensorboard_log=tmp_path)
    model.learn(4096, callback=[evaluation, CheckpointCallback(32, str(tmp_path))])
    scalars = read_scalars(tmp_path / "TD3_1")
    for tag in ("lambda", "ep_cost_mean", "violation_rate", "total_cost"):
        assert len(scalars[f"constraint/{tag}"]) == 2
    assert (scalars["constraint/threshold"].tolist(), len(scalars["rollout/ep_rew_mean"])) == ([1, 1], 2)
    assert 0 < evaluation.best_mean_reward < 10
    assert LagrangianTD3.load(tmp_path / "rl_model_2048_steps").num_timesteps == 2048
    assert model.learn(4096, callback=lambda *_: model.num_timesteps < 128).num_timesteps == 128


def test_learn_same_seed_gives_same_weights():
    torch.testing.assert_close(
        *(make_model(1).learn(4096).policy.state_dict() for _ in range(2)), rtol=0, atol=0
    )


def test_unsupported_env_raises():
    with pytest.raises(UsageError, match="Remove VecNormalize"):
        make_model(1, VecNormalize(make_vec_env(ThrottleEnv)))
    with pytest.raises(UsageError, match="no cost at all"):
        make_model(1, make_vec_env(ConstantEnv, info={"speed": 1})).learn(1)


@pytest.mark.slow
@pytest.mark.parametrize("cost_scale", [1, 1000])
def test_learn_without_step_count_ends_near_optimum(cost_scale):
    env, threshold = (
        make_vec_env(ThrottleEnv, 64, cost_scale=cost_scale),
        {"heat": 2.5 * cost_scale, "wear": cost_scale},
    )
    model = make_model(threshold, env, steps_per_update=32, batch_size=128).learn(None)
    throttle = (model.predict(np.float32([1]))[0].item() + 1) / 2
    assert 0.95 * 5 < 10 * throttle <= 5
    assert model.schedule.is_within_targets
    assert model.lagrange_lambda * cost_scale == pytest.approx(1, rel=0.2)
    assert model.num_timesteps < 300_000
