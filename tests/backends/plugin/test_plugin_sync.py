"""Exported and attached games, which the plugin's own Sync node connects to the trainer."""

import subprocess
import time
from contextlib import closing

import numpy as np
import pytest

import godot_safe_rl
from godot_safe_rl import GameError
from support.cli import CLI_COMMAND, run_cli
from support.envs import make_zero_actions
from support.plugin_games import collect_episodes, create_executable, play_respawner
from support.processes import find_free_port


@pytest.mark.linux
@pytest.mark.slow
@pytest.mark.parametrize("is_exported", [False, True])
def test_legacy_plugin_reports_cost_without_ack_delay(launch_case, stub_game, engine, tmp_path, is_exported):
    game = create_executable(stub_game, engine, tmp_path) if is_exported else stub_game
    env = launch_case("", game, legacy=1, reset_after=1000)
    env.reset()
    durations = []
    for _ in range(60):
        start = time.monotonic()
        assert env.step(make_zero_actions(env))[3][0]["cost"] == 4
        durations.append(time.monotonic() - start)
    assert np.median(durations) < 0.04


@pytest.mark.linux
def test_exported_game_with_cost_assigned_on_each_tick_raises(launch_case, executable):
    with pytest.raises(GameError, match="Runner0 returns a cost from get_info"):
        play_respawner(launch_case, executable, cost_mode="current")


@pytest.mark.linux
def test_exported_game_with_repeated_cost_and_no_step_cost_variable_raises(launch_case, executable):
    with pytest.raises(GameError, match="Runner0/Brain returns a cost from get_info"):
        collect_episodes(launch_case("", executable, fault="repeated"), 10)


@pytest.mark.linux
def test_exported_game_warns_of_timeouts_without_done(launch_case, executable, recwarn):
    assert len(collect_episodes(launch_case("", executable, reset_sets_done=1, reset_after=600), 200)) == 1
    assert not recwarn
    with pytest.warns(UserWarning, match="several episodes count as one"):
        assert not collect_episodes(launch_case("", executable), 130)


@pytest.mark.linux
def test_exported_game_warns_of_duplicate_done(launch_case, executable):
    with pytest.warns(UserWarning, match="a second time"):
        collect_episodes(launch_case("", executable, terminate_at=21, reset_sets_done=1, zero_cost=1), 60)


@pytest.mark.linux
def test_wrapper_with_godot_rl_env_keeps_action_order_and_cost(executable):
    from godot_rl.core.godot_env import GodotEnv

    with closing(
        godot_safe_rl.GodotSafeWrapper(GodotEnv(str(executable), port=find_free_port(), framerate=60))
    ) as env:
        assert [action.name for action in env.games.interface.actions] == ["z", "a"]
        env.reset()
        assert env.step(make_zero_actions(env))[3][0]["cost"] == 4


@pytest.mark.linux
@pytest.mark.slow
def test_train_with_attached_plugin_game_is_within_only_on_project(game, executable, spawn_process, tmp_path):
    port, run = find_free_port(), tmp_path / "run"
    options = "--budget=60", "--steps=2000", "--episodes=100", f"--port={port}", f"--out={run}"
    trainer = spawn_process(
        *CLI_COMMAND,
        "train",
        "--algo=ppo-lagrangian",
        "--editor",
        *options,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert "Press Play" in trainer.stderr.readline()
    spawn_process(executable, "--headless", "--fixed-fps", 60, f"--port={port}", "--reset_sets_done=1")
    output = " ".join(trainer.communicate(timeout=120)[0].split())
    assert (trainer.returncode, "plugin's Sync node reports one tick" in output) == (1, True), output
    assert "Pass --game" in run_cli("evaluate", run).stderr
    result = run_cli("evaluate", run, f"--game={game}")
    assert result.returncode == 0, result.stdout + result.stderr
