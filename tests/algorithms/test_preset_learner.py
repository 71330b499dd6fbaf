import numpy as np
import pytest
import torch

from godot_safe_rl.algorithms.presets.preset_td3 import PresetTD3
from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.errors import UsageError
from support.envs import ThrottleEnv, make_vec_env


def create_model(default_limit, bold_limit, agents=6, **options):
    presets = {"bold": parse_threshold({"heat": bold_limit})}
    env = make_vec_env(ThrottleEnv, agents)
    return PresetTD3(
        "MlpPolicy", env, presets, constraint_threshold={"heat": default_limit}, seed=0, **options
    )


def test_export_actor_matches_conditioned_actor():
    model = create_model(1, 4)
    actor, features, condition = model.updater.actor, torch.randn(5, 1), np.array([0, 1, -0.7])
    torch.nn.init.normal_(actor.linear_layers[0].weight)
    model.updater.export_actor(model.policy, condition)
    expected = actor(torch.cat([features, torch.tensor(condition).float().expand(5, -1)], dim=1))
    torch.testing.assert_close(model.policy(features), expected)


def test_sample_conditions_encodes_each_preset_and_spreads_curve_rows():
    model = create_model(1, 4, has_curve=True)
    model.trackers["default"].multiplier.assign_values({"heat": 2})
    model.conditioning.update_reference(follows_lambdas=True)
    conditions = model.conditioning.sample_conditions(300)
    lambdas = model.conditioning.decode_lambdas(conditions).numpy().reshape(-1, 3)
    np.testing.assert_allclose(lambdas[:, :2], [[2, 0]] * 100, atol=1e-5)
    assert lambdas[:, 2].min() < 0.1 < 8 < lambdas[:, 2].max()
    assert conditions[:3, :2].tolist() == [[1, 0], [0, 1], [1, 0]]


def test_create_batch_share_of_steps_uses_limit_of_each_row():
    model = create_model("10% of steps", "60% of steps", learning_starts=1).learn(1)
    meter = model.constraints.estimator.meter
    model.updater.prepare_updates(0.9, np.ones(1), np.zeros(2), 1e-3, meter)
    windows, mask = model.replay_buffer.sample_windows(2, 1)
    batch = model.updater.create_batch(windows._replace(costs=np.zeros((1, 2, 1))), mask, meter)
    cost_scale = np.sqrt(10 * model.updater.get_signal_moments()[1][1])
    assert (batch.returns[0, 1] - batch.returns[1, 1]).item() * cost_scale == pytest.approx(0.5, rel=1e-4)


def test_init_fewer_agents_than_presets_raises():
    with pytest.raises(UsageError, match="--agents 3 or more"):
        create_model(1, 4, agents=2, has_curve=True)
