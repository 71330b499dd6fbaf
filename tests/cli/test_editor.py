"""Games that the user starts, and games with a window."""

import json
import subprocess
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest

from godot_safe_rl import GodotSafeWrapper
from godot_safe_rl.engine.project import prepare_command
from support.cli import CLI_COMMAND, run_cli
from support.processes import find_free_port, has_exited, list_game_processes, wait_until
from support.runs import wait_for_progress

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
FIXTURE = Path(__file__).parents[1] / "fixtures" / "run-format-1"

# Runs the example, and prints the HUD text and the agent's state every 0.2 s.
STATE_PRINTER = """extends SceneTree
func _initialize():
    change_scene_to_file("res://main.tscn")
    await scene_changed
    while true:
        await create_timer(0.2, true, false, true).timeout
        var labels = root.find_children("*", "Label", true, false).filter(func(l): return l.visible)
        print(JSON.stringify({
            "hud": " / ".join(labels.map(func(label): return label.text)),
            "x": current_scene.get_node("Arenas/SafeRLEnv/Agent").position.x,
            "speed": current_scene.get_node("SafeSync").speed,
            "delta": root.get_physics_process_delta_time(),
        }))
"""


def start_training(spawn_process, port, run, *options):
    return spawn_process(
        *CLI_COMMAND,
        "train",
        "--algo=ppo-lagrangian",
        "--editor",
        f"--port={port}",
        "--seed=0",
        "--out",
        run,
        *options,
        **PIPES,
    )


@pytest.mark.slow
def test_train_editor_with_attached_game_uses_workers_and_saves_auditable_run(
    project, spawn_process, tmp_path
):
    port = find_free_port()
    trainer = start_training(spawn_process, port, tmp_path, "--budget=heat=3", "--steps=400000")
    assert f"port {port}" in trainer.stderr.readline()
    game = spawn_process(*prepare_command(project, None).arguments, "--headless", f"--port={port}")
    output, errors = trainer.communicate(timeout=120)
    assert trainer.returncode == 0, output + errors
    assert "256 agents" in output
    assert game.wait(10) == 0
    assert json.loads(run_cli("evaluate", tmp_path, "--json").stdout)["reward"]["mean"] > 9


@pytest.mark.slow
def test_train_editor_when_game_is_killed_exits_3_and_stops_workers(project, spawn_process, tmp_path):
    port = find_free_port()
    game = spawn_process(*prepare_command(project, None).arguments, "--headless", f"--port={port}")
    trainer = start_training(spawn_process, port, tmp_path, "--budget=heat=3", "--steps=100000000")
    wait_for_progress(tmp_path)
    workers = psutil.Process(game.pid).children()
    assert workers
    game.kill()
    assert trainer.wait(30) == 3
    assert (tmp_path / "policy.json").exists()
    wait_until(lambda: all(map(has_exited, workers)))


class Window:
    def __init__(self, spawn_process, directory):
        self.port = find_free_port()
        script = directory / "state_printer.gd"
        script.write_text(STATE_PRINTER)
        arguments = "--script", script, "--audio-driver", "Dummy", f"--port={self.port}", "--agents=2"
        self.process = spawn_process(*prepare_command(None, None).arguments, *arguments, **PIPES)

    def wait_for_state(self, condition):
        for _, line in zip(range(500), self.process.stdout, strict=False):
            if line.startswith("{") and condition(state := json.loads(line)):
                return state
        pytest.fail("The condition was false for every state that the window printed.")

    def send_keys(self, *command):
        subprocess.run(["xdotool", "search", "--name", "SafeRLEnv", "windowfocus", "--sync"], check=True)
        subprocess.run(["xdotool", *command], check=True)


@pytest.fixture
def window(engine, virtual_display, spawn_process, tmp_path):
    window = Window(spawn_process, tmp_path)
    window.wait_for_state(lambda state: "No trainer" in state["hud"])
    yield window
    window.process.kill()
    assert "SCRIPT ERROR" not in window.process.stderr.read()


@pytest.mark.screen
def test_window_before_and_after_trainer_connects_takes_keys_and_shows_lambda(
    window, spawn_process, tmp_path
):
    window.wait_for_state(lambda state: "policy file is playing" in state["hud"])
    for key, direction in (("Right", 1), ("a", -1)):
        window.send_keys("keydown", key)
        window.wait_for_state(lambda state, direction=direction: state["x"] * direction > 5.5)
        window.send_keys("keyup", key)
    window.wait_for_state(lambda state: "You are driving" in state["hud"])
    trainer = start_training(spawn_process, window.port, tmp_path / "run", "--budget=hazard=7")
    window.wait_for_state(lambda state: "of 7" in state["hud"] and "λ 0." in state["hud"])
    window.send_keys("key", "f")
    assert window.wait_for_state(lambda state: state["speed"] == 8)["delta"] == pytest.approx(1 / 60)
    trainer.kill()
    assert window.wait_for_state(lambda state: "policy file is playing" in state["hud"])["speed"] == 1


@pytest.mark.screen
def test_window_when_stepped_by_wrapper_keeps_drawing_and_matches_headless_trajectory(window):
    def collect_trajectory(env, wait_for_frames):
        env.games.reset(seed=3)
        steps = [env.step(np.ones((2, 2)))[0] for _ in range(110)]
        wait_for_frames()
        return steps + [env.step(np.ones((2, 2)))[0] for _ in range(110)]

    def wait_for_frames():
        for _ in range(8):
            window.wait_for_state(lambda state: "Trainer connected" in state["hud"])

    with closing(GodotSafeWrapper(editor=True, port=window.port)) as env:
        windowed_trajectory = collect_trajectory(env, wait_for_frames)
    with closing(GodotSafeWrapper(agents=2, processes=1)) as env:
        np.testing.assert_array_equal(windowed_trajectory, collect_trajectory(env, lambda: None))


@pytest.mark.screen
def test_watch_when_game_terminates_exits_0(engine, virtual_display, spawn_process):
    watch = spawn_process(*CLI_COMMAND, "watch", FIXTURE, **PIPES)
    assert "Playing" in watch.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        watch.wait(3)
    (game,) = list_game_processes(watch.pid)
    game.terminate()
    assert watch.wait(10) == 0


@pytest.mark.screen
def test_watch_worst_with_record_replays_episode_and_writes_video(virtual_display, project, tmp_path):
    run, video = tmp_path / "run", tmp_path / "a film" / "worst.avi"
    # Unconstrained PPO learns the costly gear, so the worst episode has a cost.
    options = "--algo=ppo", "--budget=heat=1", "--steps=10000", "--agents=6", "--episodes=30", "--seed=0"
    run_cli("train", project, *options, "--out", run)
    worst_cost = json.loads((run / "evaluation.json").read_text())["costs"]["heat"]["tail"]["worst"]
    result = run_cli("watch", run, "--worst", "--record", video)
    assert (result.returncode, f"It cost {worst_cost:g} again" in result.stdout) == (0, True), result.stderr
    # An episode of 80 ticks is 40 frames, and the count is in the AVI's header.
    assert 40 <= int.from_bytes(video.read_bytes()[48:52], "little") < 50
