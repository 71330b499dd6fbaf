"""Shared benchmark code: times a command, creates a game of a given size, and prints tables."""

import contextlib
import json
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from godot_safe_rl.engine.addon import install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE
from godot_safe_rl.engine.project import prepare_command

CLI_COMMAND = (sys.executable, "-m", "godot_safe_rl")
BENCHMARK_DIRECTORY = Path(__file__).resolve().parent


class Measurement(NamedTuple):
    status: int
    seconds: float
    peak_gb: float
    """The peak resident memory of the command and its child processes."""
    output: str


def measure_command(command, statuses=(0,), **options):
    peak_bytes, has_ended = 0, threading.Event()

    def sample_memory():
        nonlocal peak_bytes
        while not has_ended.wait(0.25):
            with contextlib.suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                peak_bytes = max(peak_bytes, sum(member.memory_info().rss for member in process_tree))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), stdout=output, stderr=errors, **options)
        threading.Thread(target=sample_memory, daemon=True).start()
        # psutil's own wait polls, which would round the time up.
        process.communicate()
        seconds = time.perf_counter() - start
        has_ended.set()
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{subprocess.list2cmdline(map(str, command))} failed:\n{errors.read()[-3000:]}")
        return Measurement(process.returncode, seconds, peak_bytes / 1e9, output.read())


def run_trial(module, function, python=sys.executable, **arguments):
    """Calls a function of `trials` in a new process. Returns its result and the peak GB."""
    call = (
        f"from trials.{module} import {function} as f; r = f(**{arguments!r}); print(); print(json.dumps(r))"
    )
    measurement = measure_command([python, "-c", f"import json; {call}"], cwd=BENCHMARK_DIRECTORY)
    return json.loads(measurement.output.splitlines()[-1]), measurement.peak_gb


def make_game(directory, floats=20, costs=1, is_image=False, plugin=None):
    """A game with trivial logic: on our addon, or on the godot-rl plugin whose repository is at `plugin`."""
    shutil.copytree(
        BENCHMARK_DIRECTORY / "game", directory, ignore=None if plugin else shutil.ignore_patterns("plugin")
    )
    install_addon(ADDON_SOURCE, directory)
    if plugin:
        shutil.copytree(plugin / "addons", directory / "addons", dirs_exist_ok=True)
        shutil.copytree(directory / "plugin", directory, dirs_exist_ok=True)
    with (directory / "project.godot").open("a") as settings:
        settings.write(f"\n[game]\nfloats={floats}\ncosts={costs}\nis_image={json.dumps(is_image)}\n")
    prepare_command(directory, None)
    return str(directory)


def print_table_header(*names):
    print_table_row(*names)
    print_table_row(*["---"] * len(names))


def print_table_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
