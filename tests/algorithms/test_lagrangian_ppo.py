"""`LagrangianPPO` behaves as an SB3 model."""

import numpy as np
import pytest
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import CheckpointCallback, EvalCallback
from stable_baselines3.common.vec_env import VecMonitor

from godot_safe_rl import CPO, GodotSafeWrapper, LagrangianCallback, LagrangianPPO, LagrangianTRPO
from godot_safe_rl.algorithms.on_policy import networks
from godot_safe_rl.algorithms.on_policy.rollouts import Batch
from godot_safe_rl.training.game_source import GameSource
from support.envs import ConstantEnv, ThrottleEnv, make_vec_env

SMALL_OPTIONS = {"n_steps": 20, "batch_size": 20, "seed": 0}


def test_load_restores_policy_critics_and_lambda(tmp_path):
    model = LagrangianPPO(
        "MlpPolicy", make_vec_env(ThrottleEnv), constraint_threshold={"heat": 1, "wear": 1}, **SMALL_OPTIONS
    )
    model.learn(800).save(tmp_path / "model")
    loaded = LagrangianPPO.load(tmp_path / "model")
    assert isinstance(loaded, PPO)
    assert loaded.lagrange_lambdas == model.lagrange_lambdas
    assert loaded.lagrange_lambda > 0
    torch.testing.assert_close(loaded.critics.state_dict(), model.critics.state_dict())
    obs = np.float32([[0.3]])
    assert loaded.predict(obs, deterministic=True)[0] == model.predict(obs, deterministic=True)[0]


def test_load_continues_with_saved_rule_or_new_budget(tmp_path):
    model = LagrangianPPO("MlpPolicy", make_vec_env(ConstantEnv), **SMALL_OPTIONS)
    model.learn(160, callback=LagrangianCallback(5, lr_lambda=0.1)).save(tmp_path / "model")
    loaded = LagrangianPPO.load(tmp_path / "model", make_vec_env(ConstantEnv))
    assert loaded.learn(160, reset_num_timesteps=False).lagrange_lambda == pytest.approx(1)
    assert loaded.learn(160, reset_num_timesteps=False).lagrange_lambda == pytest.approx(1.5)
    tighter = LagrangianPPO.load(tmp_path / "model", make_vec_env(ConstantEnv), constraint_threshold=0)
    assert tighter.learn(160).lagrange_lambda == pytest.approx(1.5)


def test_learn_runs_sb3_callbacks(tmp_path):
    evaluation = EvalCallback(VecMonitor(make_vec_env(ThrottleEnv, 1)), eval_freq=20, verbose=0)
    model = LagrangianPPO("MlpPolicy", make_vec_env(ThrottleEnv), constraint_threshold=1, **SMALL_OPTIONS)
    model.learn(320, callback=[evaluation, CheckpointCallback(40, str(tmp_path))])
    assert 0 < evaluation.best_mean_reward < 10
    assert LagrangianPPO.load(tmp_path / "rl_model_320_steps").num_timesteps == 320
    assert model.learn(320, callback=lambda *_: model.num_timesteps < 24).num_timesteps == 24


def test_learn_on_game_exposes_infos_and_reads_cost(launch_case):
    episode_costs = []
    env = launch_case("counter", agents=2, limit=16)
    model = LagrangianPPO("MlpPolicy", env, constraint_threshold={"lava": 6}, lr_lambda=0.1, **SMALL_OPTIONS)
    model.learn(40, callback=lambda local, _: not episode_costs.append(local["infos"][1]["ep_cost"]))
    assert episode_costs == [8, 16] * 10
    assert model.lagrange_lambda == pytest.approx(1)
    assert model.ep_info_buffer[0]["r"] == pytest.approx(16)


BOX, IMAGE = spaces.Box(-1, 1, (2,)), spaces.Box(0, 255, (36, 36, 1), np.uint8)


@pytest.mark.parametrize(
    ("policy", "observations", "actions", "options"),
    [
        ("MlpPolicy", BOX, BOX, {}),
        (
            "MlpPolicy",
            BOX,
            BOX,
            {"use_sde": True, "sde_sample_freq": 4, "clip_range_vf": 0.2, "target_kl": 0.01},
        ),
        ("MlpPolicy", BOX, spaces.Box(-1, 1, (2, 2)), {"policy_kwargs": {"share_features_extractor": False}}),
        ("MlpPolicy", spaces.Discrete(4), spaces.Discrete(3), {}),
        ("MlpPolicy", spaces.MultiDiscrete([2, 3]), spaces.MultiDiscrete([2, 3]), {}),
        ("MultiInputPolicy", spaces.Dict(a=BOX, b=spaces.Discrete(3)), spaces.MultiBinary(2), {}),
        ("MultiInputPolicy", spaces.Dict(a=BOX, b=IMAGE), BOX, {}),
        ("CnnPolicy", IMAGE, spaces.Discrete(2), {}),
    ],
)
def test_evaluate_actions_every_space_matches_sb3(policy, observations, actions, options):
    class Env(ConstantEnv):
        observation_space, action_space = observations, actions

        def get_observation(self):
            return observations.sample()

        def compute_outcome(self, action):
            assert action in actions
            return float(np.sum(action)), self.info.copy()

    for algorithm in () if "use_sde" in options else (CPO, LagrangianTRPO):
        model = algorithm(
            policy, make_vec_env(Env, 2), constraint_threshold=99, **SMALL_OPTIONS, **options
        ).learn(40)
        assert 0 < model.logger.name_to_value["train/kl"] <= 0.02
    model = LagrangianPPO(
        policy, make_vec_env(Env, 2), constraint_threshold=1, **SMALL_OPTIONS, **options
    ).learn(80)
    obs = model._to_tensor(model.rollout_buffer.observations)
    stored_actions = model._flatten_steps(model.rollout_buffer.actions)
    _, log_probs, entropy = model.policy.evaluate_actions(
        obs, stored_actions.flatten() if actions.shape == () else stored_actions
    )
    evaluation = networks.evaluate_actions(
        model.policy, obs, networks.extract_features(model.policy, obs)[0], stored_actions
    )
    torch.testing.assert_close((evaluation.log_probs, evaluation.entropy), (log_probs, entropy.mean()))
    assert (log_probs - model._flatten_steps(model.rollout_buffer.log_probs)).abs().max() > 0
    assert model.predict(observations.sample())[0] in actions


def test_loss_gradient_matches_clipped_surrogate():
    model = LagrangianPPO(
        "MlpPolicy", make_vec_env(ThrottleEnv), constraint_threshold=1, vf_coef=0, ent_coef=0, **SMALL_OPTIONS
    )
    obs, actions, advantages = torch.rand(64, 1), torch.randn(64, 1), torch.randn(64)
    log_probs = model.policy.evaluate_actions(obs, actions)[1]
    old = log_probs.detach() + 0.3 * torch.randn(64)
    ratios = (log_probs - old).exp()
    reference_loss = -torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages).mean()
    loss, _ = model._compute_loss(Batch(obs, actions, old, advantages, None, torch.zeros(64, 2)), 0.2)
    actor = [model.policy.log_std, *model.policy.action_net.parameters()]
    torch.testing.assert_close(torch.autograd.grad(loss, actor), torch.autograd.grad(reference_loss, actor))


@pytest.mark.parametrize("step_count", [160, 800])
def test_learn_repeated_calls_each_start_at_full_learning_rate(step_count):
    model = LagrangianPPO("MlpPolicy", make_vec_env(ThrottleEnv), constraint_threshold=99, **SMALL_OPTIONS)
    for _ in range(9):
        model.learn(160, reset_num_timesteps=False)
    rates = []
    model.learning_rate = model.lr_schedule = lambda remaining: rates.append(remaining) or 1e-3
    model.learn(step_count, reset_num_timesteps=False)
    assert (rates[0], rates[-1]) == pytest.approx((1, 160 / step_count))


@pytest.mark.parametrize("method", ["step", "step_wait"])
def test_learn_on_wrapper_subclass_counts_overridden_costs(method):
    def scale_costs(self, *arguments):
        *results, infos = getattr(GodotSafeWrapper, method)(self, *arguments)
        return *results, [info | {"costs": {"cost": 7.0}} for info in infos]

    wrapper_class = type("ScaledCosts", (GodotSafeWrapper,), {method: scale_costs})
    env = wrapper_class(GameSource("SafeSailing-v0", None, None).launch_headless(2, 0))
    model = LagrangianPPO("MlpPolicy", env, constraint_threshold=999, **SMALL_OPTIONS).learn(40)
    assert model.constraints.total_costs == {"cost": 7 * 40}
