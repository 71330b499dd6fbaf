"""A faulty game raises an error that names the cause, and never reports a cost of 0."""

import shutil
import socket
import sys
import time

import psutil
import pytest

import godot_safe_rl
from godot_safe_rl import GameError, UsageError
from godot_safe_rl.engine.bundled import get_example_project
from support.envs import make_zero_actions
from support.processes import has_exited, list_game_processes, wait_until

# Launches as GodotSafeWrapper does, without the seconds that importing PyTorch takes.
IDLE_TRAINER_SCRIPT = """
import sys
from godot_safe_rl.backends.launch import ProcessLauncher
from godot_safe_rl.engine.project import prepare_command

games = ProcessLauncher(prepare_command(sys.argv[1], None), [1, 1], sys.argv[2:])(0)
input()
"""


def run_steps(env):
    env.reset()
    for _ in range(5):
        env.step(make_zero_actions(env))


@pytest.mark.parametrize("packed", [True, pytest.param(False, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("script", r"res://cases/counter.gd:\d+"),
        ("nan_reward", "Agent0 sent NaN.* the reward"),
        ("nan_obs", r"Agent0 sent NaN.* 'obs' at \[1\]"),
        ("null_obs", "Agent0 must return an array of 7 numbers"),
        ("longer_obs", "Agent0 must return an array of 7 numbers"),
        ("nan_cost", 'Agent0 added nan to the cost "lava"'),
        ("negative_cost", 'Agent0 added -1.0 to the cost "lava"'),
        ("step_cost", "Agent0 sets step_cost"),
    ],
)
def test_step_with_game_fault_names_the_cause(launch_case, fault, cause, packed):
    with pytest.raises(GameError, match=cause):
        run_steps(launch_case("counter", fault=fault, packed=packed))


def test_launch_with_different_spaces_names_the_agents(launch_case):
    with pytest.raises(GameError, match=r"(?s)spaces differ.*Agent1"):
        launch_case("counter", agents=2, fault="spaces")


@pytest.mark.slow
def test_launch_without_agents_raises(launch_case):
    with pytest.raises(GameError, match="no agent"):
        launch_case("empty")


@pytest.mark.slow
def test_launch_without_sync_node_raises():
    with pytest.raises(GameError, match="has no SafeSync node"):
        godot_safe_rl.GodotSafeWrapper(get_example_project() / "safe_rl_env" / "SafeRLEnv.tscn", processes=1)


@pytest.mark.slow
def test_launch_with_parse_error_names_the_line(launch_case, project, tmp_path):
    project_copy = shutil.copytree(project, tmp_path / "copy")
    (project_copy / "main.gd").write_text("extends Node\nvar x = = 1\n")
    with pytest.raises(GameError, match=r"main.gd:2"):
        launch_case("counter", game=project_copy)


def test_step_with_hung_game_times_out(launch_case):
    with pytest.raises(GameError, match="did not answer for 3 s"):
        run_steps(launch_case("counter", fault="freeze", timeout=3))


def test_step_with_killed_game_reports_its_output(launch_case):
    before = set(list_game_processes())
    env = launch_case("counter")
    (game,) = set(list_game_processes()) - before
    game.kill()
    with pytest.raises(GameError, match=r"(?s)closed the connection.*Godot Engine"):
        run_steps(env)


@pytest.mark.parametrize("case", [pytest.param("corridor", marks=pytest.mark.slow), "hanging"])
def test_games_exit_when_trainer_is_killed(project, spawn_process, case):
    trainer = spawn_process(sys.executable, "-c", IDLE_TRAINER_SCRIPT, project, f"--case={case}", stdin=-1)
    wait_until(lambda: list_game_processes(trainer.pid))
    time.sleep(1)
    children = psutil.Process(trainer.pid).children()
    trainer.kill()
    wait_until(lambda: all(map(has_exited, children)), 20)


@pytest.mark.parametrize("late", ["agents", "sync", "scene"])
def test_launch_with_nodes_added_on_frame_10_connects(launch_case, late):
    env = launch_case("counter", agents=2, late=late)
    env.reset()
    assert env.step(make_zero_actions(env))[1].tolist() == [8, 8]


def test_game_with_paused_trainer_does_not_busy_wait(launch_case):
    before = set(list_game_processes())
    env = launch_case("counter", timeout=3)
    (game,) = set(list_game_processes()) - before
    env.reset()
    cpu_seconds = sum(game.cpu_times()[:2])
    time.sleep(3.2)
    assert sum(game.cpu_times()[:2]) - cpu_seconds < 0.1
    assert env.step(make_zero_actions(env))[1] == 8


@pytest.mark.parametrize(
    ("fault", "threshold", "cause"),
    [("no_cost", 5, "no cost at all"), ("", {"lave": 5}, "only sends: lava. Did you mean 'lava'")],
)
@pytest.mark.slow
def test_learn_with_budget_on_missing_cost_raises(launch_case, fault, threshold, cause):
    model = godot_safe_rl.LagrangianPPO(
        "MlpPolicy", launch_case("counter", agents=40, fault=fault), constraint_threshold=threshold
    )
    with pytest.raises(UsageError, match=cause):
        model.learn(100)
    assert model.num_timesteps == 0


def test_attach_with_port_in_use_names_the_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with pytest.raises(UsageError, match=f"Port {port} is taken"):
            godot_safe_rl.GodotSafeWrapper(editor=True, port=port)
