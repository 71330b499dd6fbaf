"""Methods × budgets × seeds, each trained in a separate process and run directory."""

import hashlib
import itertools
import math
import os
import re
import subprocess
import sys
import textwrap
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, fields, replace
from pathlib import Path

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.engine.process import NEW_PROCESS_GROUP_OPTIONS
from godot_safe_rl.errors import GameError, UsageError, suggest_name
from godot_safe_rl.storage.penalty import parse_penalty
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.progress import parse_progress_event

MAX_RUNS = 10_000

ProgressCallback = Callable[[str, int | None], None]
"""Takes a run's name and its step count, which is None once the run has finished."""


class ShutdownPipe:
    """The trainers' stdin. They save and stop at end of file: after `close`, or when this process exits."""

    def __init__(self) -> None:
        read_end, write_end = os.pipe()
        self.read_end, self._write_end = os.fdopen(read_end, "rb"), os.fdopen(write_end, "wb")

    @property
    def is_closed(self) -> bool:
        return self._write_end.closed

    def close(self) -> None:
        self._write_end.close()


def plan_runs(base: Settings, methods: Sequence[str], seeds: Sequence[int]) -> list[Settings]:
    """Return the product of `seeds`, `methods` and each cost's limits in `base.budget`, ordered by seed."""
    limits: dict[str, dict[str, None]] = {}
    for option in base.budget:
        name, separator, value = (part.strip() for part in option.rpartition("="))
        limit = Budget.parse(name or "the cost", value).format_limit()
        limits.setdefault(name, {})[f"{name}{separator}{limit}"] = None
    method_settings = list(dict.fromkeys(_apply_method(base, method) for method in methods))
    run_count = math.prod(map(len, [method_settings, seeds, *limits.values()]))
    if run_count > MAX_RUNS:
        raise UsageError(f"Methods × budgets × seeds is {run_count:,}, which is more than {MAX_RUNS:,} runs.")
    return [
        replace(settings, seed=seed, budget=budget)
        for seed, settings, budget in itertools.product(
            seeds, method_settings, itertools.product(*limits.values())
        )
    ]


def _apply_method(base: Settings, method: str) -> Settings:
    name, _, weight = (part.strip() for part in method.partition("="))
    name = name.lower()
    algorithm_names = [algo.value for algo in Algorithm if algo is not Algorithm.AUTO]
    if name not in algorithm_names:
        raise UsageError(
            f"There is no method {name!r}. There are: {', '.join(algorithm_names)}."
            f"{suggest_name(name, algorithm_names)}"
        )
    if bool(weight) != (name == Algorithm.PENALTY):
        raise UsageError(f"The method is {method!r}. Only `penalty` takes a weight, as in penalty=0.5.")
    return replace(base, algo=Algorithm(name), penalty=parse_penalty(weight) if weight else None)


def _create_slug(text: str) -> str:
    slug = re.sub(r"[^\w.]+", "-", text)[:60]
    # A slug that dropped more than "=" could collide with another, so it gets a hash.
    return slug if slug == text.replace("=", "-") else slug + hashlib.sha256(text.encode()).hexdigest()[:6]


@dataclass(frozen=True)
class Job:
    game: str | None
    settings: Settings
    root: Path

    @property
    def run_directory(self) -> RunDirectory:
        settings = self.settings
        method = settings.method.replace("=", "-")
        if isinstance(settings.penalty, tuple):
            method = _create_slug(settings.method.replace(",", "_"))
        parts = method, _create_slug("_".join(settings.budget)), f"seed-{settings.seed}"
        return RunDirectory(self.root / "_".join(filter(None, parts)))

    def is_started(self) -> bool:
        """Raises UsageError if the run directory contains a run with other settings."""
        if not (self.run_directory.path / "run.json").exists():
            return False
        record = self.run_directory.load_record()
        names = [
            f.name
            for f in fields(Settings)
            if getattr(record.settings, f.name) != getattr(self.settings, f.name)
        ]
        if differences := names + ["game"] * (record.game != self.game):
            raise UsageError(
                f"{self.run_directory.path} has other settings ({', '.join(differences)}). "
                "Pick another --out."
            )
        return True

    def run(
        self, shutdown_pipe: ShutdownPipe, report_progress: ProgressCallback, options: Sequence[str]
    ) -> None:
        """Start or resume training, until the run finishes or `shutdown_pipe` is closed."""
        directory_option = f"--{'resume' if self.is_started() else 'out'}={self.run_directory.path}"
        command = [sys.executable, "-m", "godot_safe_rl", "--piped", "train", directory_option, *options]
        command += [*self.settings.to_cli_options(), *([f"--game={self.game}"] if self.game else [])]
        with (
            subprocess.Popen(
                command,
                stdin=shutdown_pipe.read_end,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONUTF8": "1"},
                **NEW_PROCESS_GROUP_OPTIONS,
            ) as trainer,
            ThreadPoolExecutor(1) as stderr_reader,
        ):
            assert trainer.stdout is not None
            assert trainer.stderr is not None
            stderr_tail: deque[str] = deque(maxlen=30)
            stderr_reader.submit(stderr_tail.extend, trainer.stderr)
            for line in trainer.stdout:
                if event := parse_progress_event(line):
                    report_progress(self.run_directory.path.name, event.steps)
        if self.run_directory.load_final_evaluation() is None:
            error_type = UsageError if trainer.returncode == UsageError.exit_status else GameError
            raise error_type(
                f"{self.run_directory.path} did not finish:\n"
                f"{textwrap.indent(''.join(stderr_tail).rstrip(), '  ')}"
            )
        report_progress(self.run_directory.path.name, None)


def run_jobs(
    jobs: Sequence[Job],
    worker_count: int,
    run_job: Callable[[Job, ShutdownPipe, ProgressCallback], None],
    report_progress: ProgressCallback,
) -> None:
    """After a failure, no further job starts and running jobs finish. On Ctrl-C, they save and stop."""
    is_stopping, shutdown_pipe = False, ShutdownPipe()

    def run_unless_stopping(job: Job) -> None:
        nonlocal is_stopping
        if not is_stopping:
            try:
                run_job(job, shutdown_pipe, report_progress)
            except Exception:
                is_stopping = True
                raise

    with shutdown_pipe.read_end, ThreadPoolExecutor(worker_count) as pool:
        try:
            futures = [pool.submit(run_unless_stopping, job) for job in jobs]
            while wait(futures, timeout=0.2).not_done:
                pass
        finally:
            is_stopping = True
            shutdown_pipe.close()
    for future in futures:
        future.result()
