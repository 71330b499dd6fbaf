"""Trains a sweep's runs on a Ray cluster, and copies their run directories back."""

import os
import tempfile
import time
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from godot_safe_rl.distributed import cluster
from godot_safe_rl.distributed.game_archive import GameArchive, pack_files, unpack_files
from godot_safe_rl.errors import SafeRLError
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.sweep import Job, ProgressCallback, ShutdownPipe

_MAX_RETRIES = 3
_POLL_SECONDS = 0.5
_SYNC_INTERVAL_SECONDS = 10
_REQUEST_TIMEOUT_SECONDS = 120


class RemoteTrainer:
    """Runs jobs as `Job.run` does. If a job's node is lost, it resumes on another from the last snapshot."""

    def __init__(self, game_archive: GameArchive | None, options: Sequence[str]) -> None:
        """`game_archive` is None for a Gymnasium id."""
        self._archive_ref, self._options = cluster.put_object(game_archive), options

    def __call__(self, job: Job, shutdown_pipe: ShutdownPipe, report: ProgressCallback) -> None:
        job.run_directory.path.mkdir(parents=True, exist_ok=True)
        if not job.is_started():
            job.run_directory.validate_empty()
        with job.run_directory.lock():
            for retries_left in reversed(range(_MAX_RETRIES + 1)):
                actor = cluster.RemoteActor()
                try:
                    self._monitor_job(actor, job, shutdown_pipe, report)
                    break
                except cluster.NodeLostError:
                    if not retries_left:
                        raise
                    warnings.warn(
                        f"{job.run_directory.path} lost its node, and moves to another.", stacklevel=1
                    )
                finally:
                    actor.kill()

    def _monitor_job(
        self, actor: cluster.RemoteActor, job: Job, shutdown_pipe: ShutdownPipe, report: ProgressCallback
    ) -> None:
        while not cluster.is_ready(actor.scheduled, _POLL_SECONDS):
            if shutdown_pipe.is_closed:
                return
        cluster.get_result(actor.scheduled)
        initial_snapshot = _pack_run(job.run_directory)
        cluster.get_result(actor.start(_RemoteJob, job, self._archive_ref, initial_snapshot, self._options))

        def send_request(method: str, *arguments: Any) -> Any:
            return cluster.get_result(actor.call(method, *arguments), _REQUEST_TIMEOUT_SECONDS)

        is_finished, next_sync_time = False, 0.0
        while not is_finished:
            steps, is_finished = send_request("poll_progress", shutdown_pipe.is_closed)
            report(job.run_directory.path.name, steps)
            if (is_finished or time.monotonic() >= next_sync_time) and (
                snapshot := send_request("create_snapshot")
            ):
                _restore_run(snapshot, job)
                next_sync_time = time.monotonic() + _SYNC_INTERVAL_SECONDS
        send_request("finish_job")
        report(job.run_directory.path.name, None)


class _RemoteJob:
    """The node's side of a job."""

    def __init__(
        self,
        job: Job,
        game_archive: GameArchive | None,
        initial_snapshot: bytes | None,
        options: Sequence[str],
    ) -> None:
        self._temp_directory = tempfile.TemporaryDirectory(prefix="godot-safe-rl-")
        game = str(game_archive.unpack()) if game_archive else job.game
        self._job = replace(job, game=game, root=Path(self._temp_directory.name))
        if initial_snapshot:
            _restore_run(initial_snapshot, self._job)
        self._shutdown_pipe, self._steps = ShutdownPipe(), 0
        self._future = ThreadPoolExecutor(1).submit(
            self._job.run, self._shutdown_pipe, self._record_progress, options
        )

    def poll_progress(self, should_stop: bool) -> tuple[int, bool]:
        if should_stop:
            self._shutdown_pipe.close()
        is_finished = bool(wait([self._future], _POLL_SECONDS).done)
        return self._steps, is_finished

    def create_snapshot(self) -> bytes | None:
        # A trainer that is finishing removes files.
        with suppress(FileNotFoundError):
            return _pack_run(self._job.run_directory)
        return None

    def finish_job(self) -> None:
        self._temp_directory.cleanup()
        if error := self._future.exception():
            if isinstance(error, SafeRLError):
                raise type(error)(str(error).replace(self._temp_directory.name + os.sep, ""))
            raise error

    def _record_progress(self, _name: str, steps: int | None) -> None:
        self._steps = steps or self._steps


def _pack_run(run_directory: RunDirectory) -> bytes | None:
    """Pack a run that may be training. Files are read in the reverse of their write order.

    The curves then extend at least to the checkpoint, and an evaluation matches its policy.
    """
    priority_files = [
        path
        for path in (run_directory.path / "evaluation.json", run_directory.checkpoint_path)
        if path.exists()
    ]
    other_files = [path for path in run_directory.path.rglob("[!.]*") if path not in priority_files]
    return pack_files(run_directory.path, [*priority_files, *other_files]) if priority_files else None


def _restore_run(snapshot: bytes, job: Job) -> None:
    """Replace the job's run directory with `snapshot`, and set the game's path for this machine."""
    with tempfile.TemporaryDirectory() as temp_directory:
        extracted = RunDirectory(Path(temp_directory))
        unpack_files(snapshot, extracted.path)
        extracted.save_record(extracted.load_record().model_copy(update={"game": job.game}))
        job.run_directory.copy_from(extracted)
