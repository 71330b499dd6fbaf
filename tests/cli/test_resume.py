"""Resuming a run after a signal, a game failure, a write failure or a kill."""

import json
import os
import random
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import safetensors

from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.storage import scalars
from godot_safe_rl.storage.run_directory import RunDirectory
from support.cli import CLI_COMMAND, run_cli
from support.processes import has_exited, list_game_processes, wait_until
from support.runs import copy_stored_run, read_scalars, wait_for_progress

pytestmark = pytest.mark.linux

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
ENDLESS_OPTIONS = (
    "--algo=ppo-lagrangian",
    "--budget=heat=1",
    "--steps=1000000000",
    "--agents=64",
    "--processes=1",
)


def resume_to_completion(run, *options):
    """Set the planned steps to 4,000 more than the completed steps, resume, and return the latter."""
    record = json.loads((run / "run.json").read_text())
    completed_steps = RunDirectory(run).load_policy().steps
    record["settings"] |= {"steps": completed_steps + 4000, "episodes": 8}
    (run / "run.json").write_text(json.dumps(record))
    result = run_cli("train", "--resume", run, *options)
    assert (result.returncode < 2, "Resuming at step" in result.stdout) == (True, True), result.stderr
    assert RunDirectory(run).load_final_evaluation().episodes == 8
    return completed_steps


def read_checkpoint(run):
    with safetensors.safe_open(run / "checkpoint.safetensors", "numpy") as checkpoint:
        names = checkpoint.keys()
        return json.loads(checkpoint.metadata()["state"]), {
            name: checkpoint.get_tensor(name) for name in names
        }


def assert_continuous_curves(run):
    curves = scalars.read_scalars(run / "tensorboard")
    steps, total_costs = curves["constraint/total_cost"].T
    assert set(np.diff(steps, prepend=0)) == {2048}
    assert (np.diff(total_costs) >= 0).all()
    np.testing.assert_array_equal(read_scalars(run / "tensorboard")["constraint/total_cost"], total_costs)


@pytest.mark.parametrize(
    "signal_number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.slow)]
)
def test_train_on_signal_saves_and_exits_and_rejects_second_trainer(
    project, spawn_process, tmp_path, signal_number
):
    trainer = spawn_process(*CLI_COMMAND, "train", project, *ENDLESS_OPTIONS, "--out", tmp_path, **PIPES)
    wait_for_progress(tmp_path, 5000)
    assert "Another trainer" in run_cli("train", "--resume", tmp_path).stderr
    games = list_game_processes(trainer.pid)
    trainer.send_signal(signal_number)
    errors = trainer.communicate(timeout=30)[1]
    assert (trainer.returncode, "Traceback" in errors, "train --resume" in errors) == (
        128 + signal_number,
        False,
        True,
    )
    assert all(map(has_exited, games))
    assert (
        RunDirectory(tmp_path).load_policy().steps
        == scalars.read_scalars(tmp_path / "tensorboard")["constraint/lambda"][-1, 0]
    )
    assert "Leave out --seed" in run_cli("train", "--resume", tmp_path, "--seed=0", "--agents=64").stderr


def test_train_on_sigint_during_startup_leaves_no_game_and_no_run(project, spawn_process, tmp_path):
    trainer = spawn_process(
        *CLI_COMMAND,
        "train",
        "--algo=ppo-lagrangian",
        project,
        *ENDLESS_OPTIONS,
        "--out",
        tmp_path / "run",
        **PIPES,
    )
    wait_until(lambda: list_game_processes(trainer.pid))
    children = psutil.Process(trainer.pid).children()
    trainer.send_signal(signal.SIGINT)
    assert "Traceback" not in trainer.communicate(timeout=30)[1]
    assert (trainer.returncode, (tmp_path / "run").exists()) == (130, False)
    wait_until(lambda: all(map(has_exited, children)), 10)


@pytest.mark.slow
def test_train_when_game_fails_restarts_up_to_limit_and_run_resumes(project, spawn_process, tmp_path):
    game, run = tmp_path / "counter", tmp_path / "run"
    game.write_text(
        f'#!/bin/sh\nexec {shlex.join(prepare_command(project, None).arguments)} --case=counter "$@"\n'
    )
    game.chmod(0o755)
    options = "--algo=ppo", "--budget=lava=1", "--agents=8", "--processes=1", "--restarts=1", "--timeout=4"
    trainer = spawn_process(
        *CLI_COMMAND, "train", "--algo=ppo-lagrangian", game, *options, "--out", run, **PIPES
    )
    wait_for_progress(run, 2000)
    list_game_processes(trainer.pid)[0].suspend()
    wait_until(lambda: sum(path.stat().st_size > 1000 for path in run.glob("tensorboard/*")) == 2)
    list_game_processes(trainer.pid)[0].kill()
    errors = trainer.communicate(timeout=30)[1]
    assert trainer.returncode == 3
    assert all(text in errors for text in ("did not answer for 4 s", "closed the connection", "Godot Engine"))
    resume_to_completion(run)
    assert_continuous_curves(run)
    # Every complete episode costs 1,000, so counting an interrupted one would lower the mean.
    assert set(read_scalars(run / "tensorboard")["constraint/ep_cost_mean"]) == {1000}


@pytest.mark.slow
def test_train_on_write_failure_keeps_last_checkpoint(project, spawn_process, tmp_path):
    trainer = spawn_process(*CLI_COMMAND, "train", project, *ENDLESS_OPTIONS, "--out", tmp_path, **PIPES)
    wait_until(lambda: (tmp_path / "policy.json").exists() and RunDirectory(tmp_path).load_policy().steps)
    psutil.Process(trainer.pid).rlimit(psutil.RLIMIT_FSIZE, (30_000, 30_000))
    errors = trainer.communicate(timeout=60)[1]
    assert (trainer.returncode, "Cannot write" in errors, "Traceback" in errors) == (2, True, False)
    assert not list(tmp_path.glob(".*.partial"))
    resume_to_completion(tmp_path)
    assert_continuous_curves(tmp_path)


# Loads PyTorch once, and forks a trainer for each line of input. The trainer saves after every rollout,
# and kills itself during write number `fatal_write` unless that is 0.
FORK_SERVER = """
import itertools, json, os, sys
from godot_safe_rl import cli
from godot_safe_rl import LagrangianPPO
from godot_safe_rl.training import runner
import torch._dynamo
runner._CHECKPOINT_INTERVAL_SECONDS = 0
for line in sys.stdin:
    fatal_write, *sys.argv[1:] = json.loads(line)
    if (pid := os.fork()) == 0:
        writes = itertools.count(1)
        truncate_and_kill = lambda file: (os.ftruncate(file, 99), os.kill(os.getpid(), 9))
        os.fsync = lambda file: next(writes) == fatal_write and truncate_and_kill(file)
        os.dup2(2, 1)
        cli.main()
    print(pid, flush=True)
    print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
"""


@pytest.mark.slow
def test_resume_after_random_kills_has_continuous_curves(project, spawn_process, tmp_path):
    run, rng, kill_count = tmp_path / "run", random.Random(0), 50
    fork_server = spawn_process(
        sys.executable, "-c", FORK_SERVER, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )

    def wait_for_files(pattern, count):
        wait_until(lambda: len(list(run.glob(pattern))) >= count)

    def wait_for_more_steps():
        wait_for_files("policy.json", 1)
        step_count = RunDirectory(run).load_policy().steps
        wait_until(lambda: RunDirectory(run).load_policy().steps > step_count)

    for kill_index in range(kill_count):
        arguments = ["--resume", run] if kill_index else [project, *ENDLESS_OPTIONS, "--out", run]
        fatal_write = rng.randint(2, 12) if kill_index % 3 == 1 else 0
        log_count = len(list(run.glob("tensorboard/*")))
        print(json.dumps([fatal_write, "train", *map(str, arguments)]), file=fork_server.stdin, flush=True)
        pid = int(fork_server.stdout.readline())
        if not fatal_write:
            # Every sixth trainer is killed during startup, and the others after training resumes.
            wait_for_files("run.json", 1) if kill_index % 6 == 0 else wait_for_files(
                "tensorboard/*", log_count + 1
            )
            if kill_index % 3 == 2:
                wait_for_more_steps()
            time.sleep(rng.uniform(0, 0.25))
            os.kill(pid, signal.SIGKILL)
        assert int(fork_server.stdout.readline()) == -signal.SIGKILL
    assert resume_to_completion(run) > 400 * kill_count
    assert_continuous_curves(run)


@pytest.mark.parametrize(
    ("name", "example"),
    [
        ("run-format-1", None),
        pytest.param("run-format-2", "minefield", marks=pytest.mark.slow),
        pytest.param("run-format-3", "point_goal", marks=pytest.mark.slow),
    ],
)
def test_stored_run_of_each_format_exports_reports_and_resumes(engine, name, example, tmp_path):
    run = copy_stored_run(name, tmp_path)
    stored_policy = RunDirectory(run).load_policy()
    assert run_cli("export", run, "--out", tmp_path / "policy.json").returncode == 0
    assert run_cli("report", run, "--out", tmp_path / "report.html").returncode == 0
    assert RunDirectory(tmp_path).load_policy() == stored_policy
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in (name, *stored_policy.budgets))
    stored_state, stored_tensors = read_checkpoint(run)
    (run / "evaluation.json").unlink(missing_ok=True)
    resume_to_completion(
        run, *(["--game", get_example_project() / example / f"{example}.tscn"] if example else [])
    )

    state, tensors = read_checkpoint(run)
    curves = scalars.read_scalars(run / "tensorboard")
    assert curves["constraint/lambda"][-1, 0] >= stored_policy.steps + 4000
    new_steps = state["steps"] - stored_state["steps"]
    assert 4000 <= new_steps <= 8192
    assert state["updates"] > stored_state["updates"]
    for cost_name, total_cost in stored_state["total_costs"].items():
        assert total_cost <= state["total_costs"][cost_name] < 1.1 * total_cost
    # Training continued from the stored weights: they changed, and by less than a new network would differ.
    weight_name = next(key for key in stored_tensors if key.endswith("policy_net.2.weight"))
    change = np.linalg.norm(tensors[weight_name] - stored_tensors[weight_name])
    assert 0 < change < 0.1 * np.linalg.norm(stored_tensors[weight_name])


def test_more_steps_on_missing_game_leaves_run_finished(tmp_path):
    run = copy_stored_run("run-format-1", tmp_path)
    record = json.loads((run / "run.json").read_text()) | {"game": str(tmp_path / "moved")}
    (run / "run.json").write_text(json.dumps(record))
    assert run_cli("train", "--resume", run, "--steps", 10**8).returncode == 2
    assert (run / "evaluation.json").exists()
    assert json.loads((run / "run.json").read_text()) == record


def test_untrusted_run_without_game_option_starts_no_program(tmp_path):
    run, program = copy_stored_run("run-format-1", tmp_path), tmp_path / "program"
    program.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    program.chmod(0o755)
    (run / "evaluation.json").unlink()
    record = json.loads((run / "run.json").read_text())
    for game, command in [
        (str(program), ["train", "--resume"]),
        (str(program), ["watch"]),
        ("this:X-v0", ["evaluate"]),
    ]:
        (run / "run.json").write_text(json.dumps(record | {"game": game}))
        result = run_cli(*command, run)
        assert (result.returncode, "Pass --game" in result.stderr, result.stdout) == (2, True, "")
    assert not (tmp_path / "ran").exists()
