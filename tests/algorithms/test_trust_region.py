import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy.stats import norm

from godot_safe_rl import CPO, LagrangianTRPO, UsageError
from godot_safe_rl.algorithms.on_policy import fisher
from support.envs import ThrottleEnv, make_vec_env


def compute_step_heat(model):
    """The exact mean of the clipped Gaussian's cost."""
    gaussian = model.policy.get_distribution(torch.ones(1, 1)).distribution
    actions = norm.ppf((np.arange(10_000) + 0.5) / 10_000, gaussian.mean.item(), gaussian.stddev.item())
    return np.mean(((actions.clip(-1, 1) + 1) / 2) ** 2)


def test_conjugate_gradient_solves_linear_system():
    matrix, target = torch.tensor([[4.0, 1, 0], [1, 3, 1], [0, 1, 2]]), torch.tensor([6.0, 10, 8])
    torch.testing.assert_close(fisher.solve_conjugate_gradient(matrix.mv, target), torch.tensor([1.0, 2, 3]))
    assert not fisher.solve_conjugate_gradient(matrix.mv, 0 * target).any()


def test_mean_kl_sums_action_dimensions():
    old, new = (torch.distributions.Normal(torch.full((5, 3), mean), 2.0) for mean in (0.0, 1.0))
    assert fisher.compute_mean_kl([old], [new]) == pytest.approx(3 / 8)


def test_trpo_step_approaches_target_kl():
    class WideActionEnv(ThrottleEnv):
        action_space = spaces.Box(-1, 1, (6,))

    model = LagrangianTRPO(
        "MlpPolicy", make_vec_env(WideActionEnv), constraint_threshold=99, target_kl=0.01, seed=0
    ).learn(1)
    assert 0.006 < model.logger.name_to_value["train/kl"] <= 0.01


@pytest.mark.parametrize(("length", "budget_factor"), [(5, 1.05), (50, 1.0)])
def test_cpo_predicted_cost_change_matches_measured(length, budget_factor):
    """From a little over its target, one step reaches the target, whatever the episode's length."""
    env = make_vec_env(ThrottleEnv, 64, length=length)
    model = CPO("MlpPolicy", env, n_steps=500, gae_lambda=0, constraint_threshold={"heat": 99}, seed=0)
    before = compute_step_heat(model)
    model.constraint_threshold = {"heat": budget_factor * before * length}
    model.learn(1)
    gap = model.compute_step_gaps()[0]
    predicted = model.logger.name_to_value["train/predicted_step_cost_change/heat"]
    assert gap > 0.01 * before
    assert predicted == pytest.approx(-gap, rel=0.3)
    assert compute_step_heat(model) - before == pytest.approx(predicted, rel=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", [CPO, LagrangianTRPO])
@pytest.mark.parametrize("scale", [1, 1000])
def test_trust_region_binding_and_slack_budgets_approach_optimum(algorithm, scale, tmp_path):
    budgets = {"heat": 2.5 * scale, "wear": scale}
    model = algorithm(
        "MlpPolicy",
        make_vec_env(ThrottleEnv, cost_scale=scale),
        n_steps=80,
        constraint_threshold=budgets,
        seed=0,
    )
    lambdas = []
    model.learn(64_000, callback=lambda *_: not lambdas.append([*model.lagrange_lambdas.values()]))
    model.save(tmp_path / "model")
    loaded = algorithm.load(tmp_path / "model")
    assert 0.85 * 2.5 < 10 * compute_step_heat(loaded) < 1.05 * 2.5
    assert loaded.lagrange_lambdas == model.lagrange_lambdas
    assert np.mean(lambdas[len(lambdas) // 2 :], axis=0) == pytest.approx([1 / scale, 0], rel=0.35)
    assert loaded.lagrangian.total_costs == model.lagrangian.total_costs


def test_cpo_multiplier_arguments_raise():
    with pytest.raises(UsageError, match="solves for λ"):
        CPO("MlpPolicy", make_vec_env(ThrottleEnv), lr_lambda=0.1)
