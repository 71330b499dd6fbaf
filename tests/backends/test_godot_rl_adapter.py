"""Tests with the real godot-rl package."""

import shlex
from contextlib import closing

import numpy as np
import pytest
from godot_rl.core.godot_env import GodotEnv
from godot_rl.wrappers.stable_baselines_wrapper import StableBaselinesGodotEnv
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecMonitor

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.engine.project import prepare_command
from support.processes import find_free_port


@pytest.fixture
def game(engine, tmp_path):
    """SafeRLEnv, as the program that godot-rl expects."""
    path = tmp_path / "game.x86_64"
    path.write_text(f'#!/bin/sh\nexec {shlex.join(prepare_command(None, None).arguments)} "$@"\n')
    path.chmod(0o755)
    return str(path)


@pytest.mark.slow
def test_godot_rl_env_with_safe_sync_game_learns_and_reports_cost(game):
    env = VecMonitor(StableBaselinesGodotEnv(game, port=find_free_port(), framerate=60, agents=32))
    costs = []

    def record_costs(local_variables, _):
        costs.extend(info["cost"] for info in local_variables["infos"])
        return True

    with closing(env):
        model = PPO("MultiInputPolicy", env, n_steps=50, batch_size=400, learning_rate=2e-3, seed=None)
        model.learn(32 * 600, callback=record_costs)
    # Random play earns about 0.
    assert np.mean([episode["r"] for episode in model.ep_info_buffer][-32:]) > 5
    assert sum(costs) > 100


@pytest.mark.parametrize("env_class", [GodotEnv, StableBaselinesGodotEnv])
def test_wrapper_with_godot_rl_env_reads_budgets_and_truncation(game, env_class):
    with closing(
        GodotSafeWrapper(env_class(game, port=find_free_port(), framerate=60, speedup=2, agents=3))
    ) as env:
        assert env.budgets == {"hazard": 5, "speed": 1.5}
        assert env.reset().shape == (3, 22)
        infos = [env.step(np.ones((3, 2)))[3] for _ in range(200)]
    assert all(info["TimeLimit.truncated"] for info in infos[-1])
