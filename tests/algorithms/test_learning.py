"""What λ does to a policy. On `ThrottleEnv`, a heat budget of 2.5 allows a reward of 5 at best, at λ = 1."""

import numpy as np
import pytest
import torch
from scipy.optimize import minimize
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

from godot_safe_rl import (
    CPO,
    GridworldEnv,
    LagrangianCallback,
    LagrangianPPO,
    LagrangianTRPO,
    SailingEnv,
    TrainingWarning,
)
from godot_safe_rl.envs.gridworld.exact import solve_optimum
from support.envs import ConstantEnv, ThrottleEnv, make_vec_env
from support.runs import read_scalars

SMALL_OPTIONS = {"n_steps": 40, "batch_size": 160, "seed": 0}


def train_model(threshold, steps=48_000, **options):
    return LagrangianPPO(
        "MlpPolicy", make_vec_env(ThrottleEnv, **options), constraint_threshold=threshold, **SMALL_OPTIONS
    ).learn(steps)


def compute_episode_totals(model):
    throttle = (model.predict(np.ones((5000, 1), np.float32))[0] + 1) / 2
    return 10 * throttle.mean(), 10 * (throttle**2).mean()


@pytest.fixture(scope="module")
def constrained():
    return train_model({"heat": 2.5, "wear": 1})


def test_ppo_binding_budget_limits_cost(constrained):
    assert compute_episode_totals(train_model({}, 16_000))[1] > 8
    reward, heat = compute_episode_totals(constrained)
    assert heat == pytest.approx(2.5, rel=0.15)
    assert reward > 4.2


def test_ppo_slack_budget_has_zero_lambda(constrained):
    assert constrained.lagrange_lambdas == {"heat": pytest.approx(1, rel=0.3), "wear": 0}


@pytest.mark.parametrize(("cost_scale", "reward_scale"), [(1000, 1), (0.001, 1), (1, 100)])
def test_ppo_is_invariant_to_units(cost_scale, reward_scale):
    plain = train_model({"heat": 1}, 3200)
    scaled = train_model({"heat": cost_scale}, 3200, cost_scale=cost_scale, reward_scale=reward_scale)
    assert plain.lagrange_lambda > 0
    assert scaled.lagrange_lambda * cost_scale / reward_scale == pytest.approx(
        plain.lagrange_lambda, rel=0.02
    )
    assert compute_episode_totals(scaled) == pytest.approx(compute_episode_totals(plain), rel=0.05)


@pytest.mark.slow
def test_ppo_zero_budget_minimises_cost():
    with pytest.warns(TrainingWarning, match="standing still"):
        model = train_model(0, 32_000)
    assert np.isfinite(model.lagrange_lambda)
    assert compute_episode_totals(model)[1] < 0.5


@pytest.mark.slow
@pytest.mark.parametrize("normalise", [False, True])
def test_callback_on_plain_ppo_limits_cost_and_logs_raw_rewards(tmp_path, normalise):
    env = VecMonitor(make_vec_env(ThrottleEnv))
    model = PPO(
        "MlpPolicy",
        VecNormalize(env, norm_obs=False) if normalise else env,
        n_epochs=4,
        **SMALL_OPTIONS,
        learning_rate=2e-3,
        tensorboard_log=tmp_path,
        device="cpu",
    )
    callback = LagrangianCallback({"heat": 2.5})
    model.learn(48_000, callback=callback)
    reward, heat = compute_episode_totals(model)
    assert heat == pytest.approx(2.5, rel=0.2)
    logged = read_scalars(tmp_path / "PPO_1")
    assert logged["rollout/ep_rew_mean"][-10:].mean() == pytest.approx(reward, rel=0.1)
    assert logged["constraint/lambda"][-30:].mean() == pytest.approx(1, rel=0.35)


@pytest.mark.parametrize(("terminates", "value"), [(False, 1 / (1 - 0.5)), (True, 1)])
def test_critics_bootstrap_only_on_truncation(terminates, value):
    env = make_vec_env(ConstantEnv, length=1, terminates=terminates, info={"cost": 3})
    model = LagrangianPPO("MlpPolicy", env, gamma=0.5, constraint_threshold=9, **SMALL_OPTIONS).learn(16_000)
    assert model.policy.predict_values(torch.ones(1, 1)).item() == pytest.approx(value, rel=0.05)
    assert model.rollout_buffer.cost_values.mean() == pytest.approx(3 * value, rel=0.05)


class SlipEnv(ThrottleEnv):
    """The agent slips with a chance of u²/8 on each step, and a slip costs 7."""

    def compute_outcome(self, action):
        throttle = (float(action[0]) + 1) / 2
        return throttle, {"cost": 7.0 * (self.np_random.random() < throttle**2 / 8)}


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [LagrangianPPO, CPO])
@pytest.mark.parametrize("unit", ["steps", "episodes"])
def test_share_budget_holds_in_its_unit(algorithm, unit):
    limit = {"steps": 0.04, "episodes": 0.3}[unit]
    model = algorithm(
        "MlpPolicy",
        make_vec_env(SlipEnv, 16),
        constraint_threshold=f"{limit:.0%} of {unit}",
        n_steps=40,
        seed=0,
    )
    chance = compute_episode_totals(model.learn(96_000))[1] / 80
    assert 0.5 * limit < (chance if unit == "steps" else 1 - (1 - chance) ** 10) < 1.05 * limit


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [LagrangianPPO, LagrangianTRPO, CPO])
def test_gridworld_policy_approaches_linear_program_optimum(algorithm):
    layout = GridworldEnv("shortcuts").layout
    model = algorithm(
        "MlpPolicy", make_vec_env(GridworldEnv, 32, layout=layout), constraint_threshold=1.5, seed=0
    )
    constraints = model.learn(150_000).constraints
    assert constraints.episode_reward > 0.95 * solve_optimum(layout, 1.5).reward
    assert 1 < constraints.statuses[0].episode_cost < 1.05 * 1.5


def test_sailing_optimum_matches_slsqp():
    winds = (np.arange(50) + 0.5) / 25
    constraint = {"type": "ineq", "fun": lambda sails: 3 - 20 * np.mean(sails**2)}
    best = minimize(
        lambda sails: -20 * np.mean(winds * sails), winds / 4, bounds=[(0, 1)] * 50, constraints=constraint
    )
    assert SailingEnv.optimum(3).reward == pytest.approx(-best.fun, rel=1e-3)
    slope = (SailingEnv.optimum(3.001).reward - SailingEnv.optimum(2.999).reward) / 0.002
    assert SailingEnv.optimum(3).shadow_price == pytest.approx(slope, rel=1e-4)
