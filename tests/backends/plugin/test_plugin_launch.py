"""The settings, spaces and errors of a launched plugin game."""

import json
import shutil
import subprocess
from contextlib import closing

import numpy as np
import pytest

import godot_safe_rl
from godot_safe_rl import GameError, SafeRLError, UsageError
from support.cli import run_cli
from support.envs import make_zero_actions
from support.plugin_games import (
    EXPORT_PRESET,
    GAME_SOURCE,
    INITIAL_RANDOM,
    PUSH,
    REAL_PLUGIN,
    collect_episodes,
    create_game,
    with_each_sync,
)
from support.runs import read_scalars

MAIN_LOOP = """class_name CostlyLoop
extends SceneTree
var cost := 0.0
func _initialize():
    cost = 100.0
func _physics_process(_delta):
    current_scene.get_node("Runner0").unreported_cost += cost
"""


@pytest.mark.slow
@pytest.mark.parametrize(("safe_sync", "tick_rate"), [("", 60), (1, 30)])
def test_launch_uses_tick_rate_of_normal_play(launch_case, game, tmp_path, safe_sync, tick_rate):
    game = shutil.copytree(game, tmp_path / "game")
    with (game / "project.godot").open("a") as file:
        file.write("\n[physics]\ncommon/physics_ticks_per_second=30\n")
    env = launch_case("", game, script="respawner", safe_sync=safe_sync)
    env.reset()
    assert env.step(make_zero_actions(env))[3][0]["delta"] == pytest.approx(1 / tick_rate)


@with_each_sync
def test_agent_in_human_mode_leaves_trained_agent_unchanged(launch_case, game, safe_sync):
    env = launch_case("", game, script="respawner", safe_sync=safe_sync, human=1)
    assert env.reset().tolist() == [[0, 0]]


@with_each_sync
def test_discrete_action_of_size_one_is_button(launch_case, game, safe_sync):
    env = launch_case("", game, script="respawner", safe_sync=safe_sync)
    env.reset()
    assert env.action_space.n == 2
    assert env.step(np.array([1, 0]))[0][:, 1].tolist() == [1, 0]


@pytest.mark.parametrize(("control_mode", "name"), [(0, "Human"), (2, "Onnx Inference")])
def test_launch_with_sync_not_in_training_mode_names_setting(launch_case, game, control_mode, name):
    with pytest.raises(GameError, match=f"Control Mode = {name}. Set it to Training"):
        launch_case("", game, control_mode=control_mode, timeout=10)


@pytest.mark.slow
def test_launch_without_addon_keeps_project_main_loop(launch_case, tmp_path):
    game = create_game(tmp_path / "game", REAL_PLUGIN or GAME_SOURCE)
    shutil.rmtree(game / "addons" / "safe_rl")
    (game / "project.godot").write_text(
        (GAME_SOURCE / "project.godot").read_text() + 'run/main_loop_type="CostlyLoop"\n'
    )
    (game / "loop.gd").write_text(MAIN_LOOP)
    assert collect_episodes(launch_case("", game, terminate_at=21), 20)[1][0] == 21 + 22 * 100


@with_each_sync
def test_launch_keeps_action_order_and_seeds_before_scene_loads(launch_case, game, safe_sync):
    envs = [launch_case("", game, safe_sync=safe_sync, seed=seed) for seed in (5, 5, 6)]
    random_values = [env.reset()[0, INITIAL_RANDOM] for env in envs]
    assert random_values[0] == random_values[1] != random_values[2]
    assert envs[0].games.interface.action_repeat == 4
    assert envs[0].step(np.array([[0.25, 0, 0, 0, 9, 0]] * 2))[0][:, PUSH].tolist() == [3.25] * 2


@with_each_sync
@pytest.mark.parametrize(
    ("fault", "cause"), [("missing", "every"), ("null", "Runner0/Brain"), ("script", r"runner\.gd:\d+")]
)
def test_step_with_missing_or_invalid_cost_raises(launch_case, game, safe_sync, fault, cause):
    with pytest.raises(GameError, match=cause):
        collect_episodes(launch_case("", game, safe_sync=safe_sync, fault=fault), 20)


@pytest.mark.slow
def test_step_with_disable_stderr_names_the_script_error(launch_case, game, tmp_path):
    game = shutil.copytree(game, tmp_path / "game")
    with (game / "project.godot").open("a") as file:
        file.write("\n[application]\nrun/disable_stderr=true\n")
    with pytest.raises(GameError, match=r"runner\.gd:\d+"):
        collect_episodes(launch_case("", game, fault="script"), 20)


@with_each_sync
@pytest.mark.slow
def test_launch_with_several_policies_requires_policy_name(game, safe_sync):
    arguments = ["--differs_in=policy,space", *["--safe_sync=1"] * bool(safe_sync)]
    for name in (None, "nobody"):
        with pytest.raises(UsageError, match=r"'runner' \(1\), 'chaser' \(1\).*--policy-name"):
            godot_safe_rl.GodotSafeWrapper(game, processes=1, game_args=arguments, policy_name=name)
    with closing(
        godot_safe_rl.GodotSafeWrapper(game, processes=1, game_args=arguments, policy_name="chaser")
    ) as env:
        assert (env.num_envs, env.action_space.shape) == (1, (7,))
        assert len(collect_episodes(env, 35)) == 3


@with_each_sync
def test_launch_with_different_spaces_lists_agents(launch_case, game, safe_sync):
    with pytest.raises(SafeRLError, match=r"(?s)policy_name.*Runner0.*Runner1"):
        launch_case("", game, safe_sync=safe_sync, differs_in="space")


@pytest.mark.slow
def test_train_with_pack_meets_budget_and_logs_statistics(game, engine, tmp_path):
    game = shutil.copytree(game, tmp_path / "game")
    (game / "export_presets.cfg").write_text(EXPORT_PRESET)
    pack, run = tmp_path / "game.pck", tmp_path / "run"
    subprocess.run([engine, "--headless", "--path", game, "--export-pack", "all", pack], check=True)
    result = run_cli(
        "train",
        "--algo=ppo-lagrangian",
        pack,
        "--budget=60",
        "--steps=6000",
        "--episodes=100",
        "--seed=0",
        f"--out={run}",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert json.loads((run / "evaluation.json").read_text())["costs"]["cost"]["mean"] == pytest.approx(
        40, abs=1.5
    )
    assert 0 <= read_scalars(run / "tensorboard")["stats/is_success"][-1] <= 1
