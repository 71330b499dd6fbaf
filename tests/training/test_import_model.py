"""Models from Python become runs, if a game can run them."""

import json

import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from torch import nn

from godot_safe_rl import LagrangianPPO, UsageError, save_run
from support.cli import run_cli


class CustomExtractor(FlattenExtractor):
    pass


@pytest.mark.slow
def test_save_run_supports_evaluate_and_export(launch_case, tmp_path):
    env = VecNormalize(launch_case("corridor", agents=32))
    run, out = tmp_path / "run", tmp_path / "policy.onnx"
    save_run(PPO("MultiInputPolicy", env, n_steps=8, seed=0).learn(256), run, {"heat": 9})
    report = json.loads(run_cli("evaluate", run, "--in-game", "--json", "--seed=0").stdout)
    assert report["costs"]["heat"]["mean"] == pytest.approx(10 / 3, abs=0.5)
    assert run_cli("export", run, "--out", out).returncode == 0
    assert b'"verdict": "within"' in out.read_bytes()
    assert "run's own file" in run_cli("export", run, "--out", run / "policy.json").stderr


def test_save_run_unsupported_network_raises(launch_case, tmp_path):
    env = launch_case("counter", agents=2)
    for model, reason in [
        (PPO("MlpPolicy", env, policy_kwargs={"activation_fn": nn.GELU}), "activation is GELU"),
        (
            PPO("MlpPolicy", env, policy_kwargs={"features_extractor_class": CustomExtractor}),
            "extractor of its own, CustomExtractor",
        ),
        (PPO("MlpPolicy", env, use_sde=True), "gSDE"),
        (PPO("MlpPolicy", VecFrameStack(env, 2)), "through VecFrameStack"),
        (LagrangianPPO("MlpPolicy", VecNormalize(env), constraint_threshold=1), "normalised twice"),
    ]:
        with pytest.raises(UsageError, match=reason):
            save_run(model, tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_save_run_with_game_args_audits_the_same_game(launch_case, tmp_path):
    save_run(PPO("MlpPolicy", launch_case("counter", agents=2)), tmp_path / "run", {"lava": 1})
    report = json.loads(run_cli("evaluate", tmp_path / "run", "--json", "--episodes=8").stdout)
    assert report["costs"]["lava"]["mean"] == 1000
