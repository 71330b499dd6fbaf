"""The program's global options and exit statuses."""

import os
import subprocess
import warnings

import gymnasium as gym
import numpy as np
import pytest

from godot_safe_rl.engine import discovery
from godot_safe_rl.version import VERSION
from support.cli import CLI_COMMAND, run_cli
from support.envs import ThrottleEnv


def test_version_flag_prints_package_version():
    result = run_cli("--version")
    assert (result.returncode, result.stdout) == (0, f"godot-safe-rl {VERSION}\n")


@pytest.mark.parametrize(
    ("error", "status", "text"),
    [
        (KeyError("lava"), 4, "Traceback"),
        (ModuleNotFoundError("No module named 'torch'"), 2, "cannot import a dependency: No module named"),
        (EOFError("truncated"), 4, "EOFError: truncated"),
        (MemoryError(), 2, "Out of memory"),
    ],
)
def test_crash_never_exits_1(monkeypatch, error, status, text):
    def raise_error(_):
        raise error

    monkeypatch.setattr(discovery, "find_engine", raise_error)
    result = run_cli("engine")
    assert (result.returncode, text in result.stderr) == (status, True)


def test_repeated_warning_is_printed_once(monkeypatch):
    def warn_twice(_):
        for _index in range(2):
            with warnings.catch_warnings():
                warnings.warn("The engine is newer.", stacklevel=1)
        return "godot"

    monkeypatch.setattr(discovery, "find_engine", warn_twice)
    assert run_cli("engine").stderr == "Warning: The engine is newer.\n"


def test_huge_budget_exits_2():
    result = run_cli("check", "SafeSailing-v0", "--budget=1e308")
    assert (result.returncode, "The largest budget is 1e+15" in result.stderr) == (2, True)


class WideEnv(ThrottleEnv):
    observation_space = gym.spaces.Box(0, 1, (100_000,))

    def get_observation(self):
        return np.zeros(100_000, np.float32)


@pytest.mark.slow
def test_train_with_too_many_observation_values_exits_2_before_training(monkeypatch, tmp_path):
    monkeypatch.setitem(gym.registry, "Wide-v0", gym.envs.registration.EnvSpec("Wide-v0", WideEnv))
    result = run_cli(
        "train",
        "--algo=ppo-lagrangian",
        "Wide-v0",
        "--agents=256",
        "--budget=heat=1",
        f"--out={tmp_path / 'run'}",
    )
    assert (result.returncode, "--agents 167 or fewer" in result.stderr) == (2, True)


@pytest.mark.linux
@pytest.mark.slow
def test_closed_output_pipe_exits_141():
    read_end, write_end = os.pipe()
    os.close(read_end)
    with os.fdopen(write_end, "wb") as output:
        result = subprocess.run([*CLI_COMMAND, "check", "SafeSailing-v0"], stdout=output, timeout=120)
    assert result.returncode == 141
