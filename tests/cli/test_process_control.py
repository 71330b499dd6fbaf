"""Pipes, locks and child processes, whose behaviour differs between systems. No test needs the engine."""

import json
import subprocess
import sys

import psutil
import pytest

from godot_safe_rl.storage.run_directory import RunDirectory
from support.cli import CLI_COMMAND, run_cli
from support.processes import has_exited, wait_until

pytestmark = pytest.mark.slow

GAME_OPTIONS = ("SafeSailing-v0", "--budget=1000", "--agents=8")


@pytest.mark.parametrize("stop_request", ["line", "end of file", "kill"])
def test_piped_train_holds_lock_until_stopped(spawn_process, tmp_path, stop_request):
    run = tmp_path / "my játék"
    options = (*GAME_OPTIONS, "--algo=ppo-lagrangian", "--processes=1", "--steps=100000000", f"--out={run}")
    trainer = spawn_process(
        *CLI_COMMAND, "--piped", "train", *options, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert any(json.loads(line)["type"] == "progress" for line in trainer.stdout)
    assert "Another trainer is writing" in run_cli("train", f"--resume={run}").stderr
    if stop_request == "kill":
        trainer.kill()
    trainer.communicate(b"stop\n" if stop_request == "line" else None, timeout=120)
    trainer.stdin = None
    if stop_request != "kill":
        assert (trainer.returncode, RunDirectory(run).checkpoint_path.exists()) == (130, True)
    with RunDirectory(run).lock():
        pass


def test_compare_with_parallel_trainers_on_one_shutdown_pipe_finishes(tmp_path):
    options = ("--method=ppo-lagrangian", "--seeds=2", "--jobs=2", "--steps=2000", f"--out={tmp_path}")
    result = run_cli("compare", *GAME_OPTIONS, *options)
    assert result.returncode == 0, result.stderr
    assert len(list(tmp_path.glob("*/evaluation.json"))) == 2


def test_game_process_when_trainer_is_killed_exits(spawn_process):
    source = (
        "import sys, time; from godot_safe_rl.engine.process import GameProcess;"
        "game = GameProcess([sys.executable, '-c', 'import time; time.sleep(600)']);"
        "print(flush=True); time.sleep(600)"
    )
    trainer = spawn_process(sys.executable, "-c", source, stdout=subprocess.PIPE)
    trainer.stdout.readline()
    children = psutil.Process(trainer.pid).children(recursive=True)
    assert len(children) >= 2
    trainer.kill()
    wait_until(lambda: all(map(has_exited, children)))
