"""SB3 zips that release 0.3.0 saved. The expected values are what that release printed for them."""

import sys

import numpy as np
import pytest

from godot_safe_rl import CPO, LagrangianPPO, NormalisedFeatures, SailingEnv, SharpenedFeatures
from support.envs import make_vec_env
from support.runs import FIXTURES

# SB3 pickles these two as bytecode, which only the Python version that saved them can run.
CUSTOM_OBJECTS = {} if sys.version_info[:2] == (3, 11) else {"lr_schedule": None, "clip_range": 0.2}


@pytest.mark.parametrize(
    ("model_class", "name", "extractor_class", "lam", "action", "learning_rate"),
    [
        (LagrangianPPO, "ppo", NormalisedFeatures, 2.92797874, -0.32340181, 3e-3),
        (CPO, "cpo", SharpenedFeatures, 0, -0.08107727, 1e-3),
    ],
)
def test_load_released_zip_restores_model_and_continues_learning(
    model_class, name, extractor_class, lam, action, learning_rate
):
    path, obs = FIXTURES / "zips-0.3.0" / name, np.float32([1.5])
    model = model_class.load(path, make_vec_env(SailingEnv, 4), custom_objects=CUSTOM_OBJECTS)
    assert type(model.policy.features_extractor) is extractor_class
    assert (model.constraint_threshold, model.num_timesteps) == ({"cost": 1}, 2048)
    assert (model.lagrange_lambda, model.lr_schedule(1)) == pytest.approx((lam, learning_rate))
    assert model.predict(obs, deterministic=True)[0] == pytest.approx(action, abs=1e-6)

    saved_cost = model.constraints.total_costs["cost"]
    model.learn(1024, reset_num_timesteps=False)
    assert model.constraints.total_costs["cost"] > saved_cost > 0
    assert model.predict(obs, deterministic=True)[0] < action - 1e-3


def test_load_open_file_leaves_it_open():
    with (FIXTURES / "zips-0.3.0" / "ppo.zip").open("rb") as file:
        assert LagrangianPPO.load(file, custom_objects=CUSTOM_OBJECTS).num_timesteps == 2048
        assert not file.closed
