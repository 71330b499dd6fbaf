"""Gymnasium ids in place of a game."""

import json
import multiprocessing
from dataclasses import asdict

import gymnasium as gym
import numpy as np
import pytest

from godot_safe_rl import GameError, UsageError, envs
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.gymnasium_game import GymnasiumGame, GymnasiumLauncher
from godot_safe_rl.specs.game import derive_game_seed
from support.cli import run_cli


@pytest.mark.slow
def test_train_gymnasium_id_with_share_of_episodes_budget_is_stored_and_within_budget(tmp_path):
    run = tmp_path / "run"
    trained = run_cli(
        "train",
        "--algo=ppo-lagrangian",
        "SafeGridworld-v0",
        "--budget=4% of episodes",
        "--steps=150000",
        "--seed=0",
        f"--out={run}",
    )
    assert trained.returncode == 0, trained.stdout + trained.stderr
    assert "4% of episodes" in trained.stdout
    assert json.loads((run / "diagnosis.json").read_text()) == []
    report = json.loads(run_cli("evaluate", run, "--json", "--seed=1").stdout)
    cost = report["costs"]["cost"]
    assert (cost["budget"], cost["unit"]) == (0.04, "share_of_episodes")
    assert cost["verdict"] == "within"
    assert report["reward"]["mean"] > 0.9
    assert "only a Godot game" in run_cli("watch", run).stderr


def test_cli_with_unknown_id_or_costless_env_reports_cause(tmp_path):
    assert "Gymnasium cannot make it" in run_cli("check", "Nowhere-v0").stderr
    result = run_cli(
        "train", "--algo=ppo-lagrangian", "CartPole-v1", "--budget=5", f"--out={tmp_path / 'run'}"
    )
    assert (result.returncode, "no cost at all" in result.stderr) == (2, True)


def test_gymnasium_game_with_rescaled_actions_matches_env():
    game, env = GymnasiumGame("Pendulum-v1", 1, seed=3), gym.make("Pendulum-v1")
    game.send_reset()
    initial_obs, _ = env.reset(seed=int(np.random.SeedSequence(3).generate_state(1)[0]))
    np.testing.assert_array_equal(game.receive_step().obs[0], initial_obs)
    for _ in range(200):
        game.send_actions(np.float32([[0.5]]))
        step, (obs, reward, *_) = game.receive_step(), env.step(np.float32([1]))
        assert step.rewards[0] == reward
    assert step.truncated.all()
    np.testing.assert_array_equal(step.final_obs[0], obs)
    with pytest.raises(UsageError, match="no game at"):
        GymnasiumGame("absent_module:Thing-v0", 1, 0)


def test_gymnasium_launcher_with_several_processes_matches_in_process_games_and_reports_errors():
    with GameGroup.launch(GymnasiumLauncher("SafeSailing-v0", [3, 2], envs.make_env), 5) as worker_group:
        local_group = GameGroup(
            [
                GymnasiumGame("SafeSailing-v0", n, derive_game_seed(5, i), envs.make_env)
                for i, n in enumerate([3, 2])
            ]
        )
        np.testing.assert_array_equal(worker_group.reset(), local_group.reset())
        for seed in range(60):
            actions = local_group.sample_random_actions(np.random.default_rng(seed))
            np.testing.assert_equal(asdict(worker_group.step(actions)), asdict(local_group.step(actions)))
        multiprocessing.active_children()[0].kill()
        with pytest.raises(GameError, match="has ended"):
            [worker_group.step(actions) for _ in range(2)]
    assert not multiprocessing.active_children()
    with pytest.raises(UsageError, match="no game at"):
        GymnasiumLauncher("Nowhere-v0", [1, 1], envs.make_env)(0)
