"""The run directory. See docs/runs.md for its files."""

import json
import os
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Literal, NamedTuple

from filelock import FileLock, Timeout
from pydantic import BaseModel, NonNegativeInt, TypeAdapter

from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.evidence import Evidence
from godot_safe_rl.audit.records import Audit, Observation
from godot_safe_rl.audit.selection import Candidate
from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.constraints.diagnosis import Finding
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.errors import UsageError, suggest_name
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage import files
from godot_safe_rl.storage.checkpoint import open_checkpoint
from godot_safe_rl.storage.child_names import decode_name, encode_name
from godot_safe_rl.storage.run_record import RunRecord

_LOCK_FILE = ".lock"


class _ObservationFile(BaseModel):
    format: Literal[4] = 4
    games: dict[str, Observation]
    """By the digest of the game's content."""


class RunDirectory:
    """Every file is written atomically, and contains no executable data."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.tensorboard_path = path / "tensorboard"
        self.checkpoint_path = path / "checkpoint.safetensors"
        self.experience_path = path / "replay.safetensors"
        self._candidates_path = path / "candidates"

    @classmethod
    @contextmanager
    def create(cls, output_path: Path | None, record: RunRecord) -> Iterator["RunDirectory"]:
        """Create and lock `output_path`, or a timestamped directory in runs/. Nothing is overwritten.

        On exit, the directory is removed if it contains neither a policy nor a checkpoint.
        """
        run_directory = cls(output_path or _create_timestamped_directory())
        try:
            run_directory.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(
                f"Cannot create the run directory {run_directory.path}: {error.strerror}."
            ) from error
        run_directory.validate_empty()
        is_owner = False
        try:
            with run_directory.lock():
                run_directory.validate_empty()
                is_owner = True
                # The run may lie inside a Godot project, which must not import it.
                (run_directory.path / ".gdignore").touch()
                run_directory.save_record(record)
                yield run_directory
        finally:
            if is_owner and not run_directory.has_weights():
                run_directory._remove_files()

    @contextmanager
    def lock(self) -> Iterator["RunDirectory"]:
        """Exclude other trainers. The operating system releases the lock when its process exits."""
        lock = FileLock(self.path / _LOCK_FILE)
        try:
            lock.acquire(timeout=0)
        except Timeout as error:
            raise UsageError(f"Another trainer is writing {self.path}.") from error
        try:
            for temporary_path in self.path.glob(".*.partial"):
                temporary_path.unlink()
            yield self
        finally:
            lock.release()

    def get_preset(self, name: str) -> "RunDirectory":
        """Return the child run of a budget preset, which need not exist yet."""
        return self if name == DEFAULT_PRESET else RunDirectory(self.path / "presets" / encode_name(name))

    def get_policy(self, name: str) -> "RunDirectory":
        """Return the child run of one `policy_name`, which need not exist yet."""
        return RunDirectory(self.path / "policies" / encode_name(name))

    def list_presets(self) -> dict[str, "RunDirectory"]:
        """Return each preset's run by name, starting with this run as the default preset."""
        return {DEFAULT_PRESET: self} | self._list_children("presets")

    def list_policies(self) -> dict[str, "RunDirectory"]:
        """Return each policy's run by name. A run that trains one policy has none."""
        return self._list_children("policies")

    def list_networks(self) -> list["NamedRun"]:
        """Return the run of each preset of each policy."""
        policies: Mapping[Any, RunDirectory] = self.list_policies() or {None: self}
        return [
            NamedRun(policy_name, preset, run)
            for policy_name, policy_run in policies.items()
            for preset, run in policy_run.list_presets().items()
        ]

    def select_child(self, policy_name: str | None, preset: str | None) -> "RunDirectory":
        """Return the existing run that `--policy-name` and `--preset` select."""
        run = self
        if policies := self.list_policies():
            run = _select_run(policies, policy_name, "--policy-name", self.path)
        elif policy_name not in (None, trained_name := self.load_record().settings.policy_name):
            trained = f"only {trained_name!r}" if trained_name else "one policy, and recorded no name"
            raise UsageError(f"--policy-name is {policy_name!r}, but {self.path} trained {trained}.")
        return run if preset is None else _select_run(run.list_presets(), preset, "--preset", self.path)

    def _list_children(self, kind: str) -> dict[str, "RunDirectory"]:
        paths = sorted(path.parent for path in (self.path / kind).glob("*/run.json"))
        return {decode_name(path.name): RunDirectory(path) for path in paths}

    def has_weights(self) -> bool:
        """Whether this run or one of its policies has saved a checkpoint or a policy file."""
        return any(
            run.checkpoint_path.exists() or (run.path / "policy.json").exists()
            for run in (self, *self.list_policies().values())
        )

    def save_record(self, record: RunRecord) -> None:
        relative_game = None
        # On Windows, no relative path leads to another drive.
        if record.game and Path(record.game).anchor == self.path.resolve().anchor:
            relative_game = Path(os.path.relpath(record.game, self.path.resolve())).as_posix()
        record = record.model_copy(update={"format": files.FORMAT, "relative_game": relative_game})
        files.write_atomically(self.path / "run.json", record.model_dump_json(indent=2).encode())

    def load_record(self) -> RunRecord:
        return files.read_json(self.path / "run.json", RunRecord)

    def save_policy(self, policy: Policy) -> None:
        files.write_atomically(self.path / "policy.json", policy.model_dump_json().encode())

    def load_policy(self) -> Policy:
        return files.read_json(self.path / "policy.json", Policy)

    def save_diagnosis(self, findings: list[Finding]) -> None:
        files.write_atomically(
            self.path / "diagnosis.json", TypeAdapter(list[Finding]).dump_json(findings, indent=2)
        )

    def load_diagnosis(self) -> list[Finding]:
        path = self.path / "diagnosis.json"
        return files.read_json(path, list[Finding], has_format=False) if path.exists() else []

    def save_stage_indices(self, indices: dict[str, int]) -> None:
        files.write_atomically(self.path / "curriculum.json", json.dumps(indices).encode())

    def load_stage_indices(self) -> dict[str, int]:
        """Return the stage that training has reached, by parameter."""
        path = self.path / "curriculum.json"
        return files.read_json(path, dict[str, NonNegativeInt], has_format=False) if path.exists() else {}

    def save_candidate(self, candidate: Candidate) -> None:
        data = TypeAdapter(Candidate).dump_json(candidate)
        files.write_atomically(self._candidates_path / f"{candidate.policy.steps:015}.json", data)

    def load_candidates(self) -> list[Candidate]:
        return [
            files.read_json(path, Candidate, has_format=False)
            for path in sorted(self._candidates_path.glob("*.json"))
        ]

    def save_result(self, policy: Policy, evaluation: Evaluation) -> None:
        """Mark the run as finished, with `policy` as the one that it keeps."""
        self.save_policy(policy)
        files.write_atomically(self.path / "evaluation.json", evaluation.model_dump_json(indent=2).encode())
        shutil.rmtree(self._candidates_path, ignore_errors=True)

    def reopen(self) -> None:
        """Mark a finished run as unfinished. Its audits remain."""
        (self.path / "evaluation.json").unlink(missing_ok=True)

    def load_final_evaluation(self) -> Evaluation | None:
        """The audit that ended training, if training has ended."""
        path = self.path / "evaluation.json"
        return files.read_json(path, Evaluation, has_format=False) if path.exists() else None

    def load_step_count(self) -> int:
        """Return the steps in the checkpoint: the most, in a run with several policies."""
        if policies := self.list_policies():
            return max(run.load_step_count() for run in policies.values())
        with open_checkpoint(self.checkpoint_path) as checkpoint:
            return int(checkpoint.state["steps"])

    def is_finished(self) -> bool:
        return all(network.run_directory.load_final_evaluation() for network in self.list_networks())

    def add_audit(self, audit: Audit) -> None:
        files.write_atomically(
            self.path / "audits" / f"{time.time_ns()}.json", audit.model_dump_json().encode()
        )

    def save_observations(self, observations: dict[str, Observation]) -> None:
        files.write_atomically(
            self.path / "observations.json", _ObservationFile(games=observations).model_dump_json().encode()
        )

    def load_evidence(self) -> Evidence:
        path = self.path / "observations.json"
        return Evidence(
            [files.read_json(path, Audit) for path in sorted(self.path.glob("audits/*.json"))],
            files.read_json(path, _ObservationFile).games if path.exists() else {},
        )

    def find_unkeyed_evaluation(self, policy: Policy) -> Evaluation | None:
        """Of the audits from before format 4 that cover the policy's budgets, return the one that counted:
        any that is `over`, or else the largest, or else the earliest.
        """
        evaluations = [self.load_final_evaluation(), *(a.evaluation for a in self.load_evidence().audits)]
        matching = [
            e for e in evaluations if e and not e.game and e.policy in (None, policy.compute_digest())
        ]
        matching = [e for e in matching if set(e.budgets) >= set(parse_threshold(policy.budgets))]
        return max(matching, key=lambda e: (e.verdict == "over", e.episodes), default=None)

    def copy_from(self, source: "RunDirectory") -> None:
        """Copy a later state of this run, in an order that leaves it resumable after an interruption."""
        self.path.mkdir(parents=True, exist_ok=True)
        (self.path / ".gdignore").touch()
        copy_order = {"run.json": 0, self.checkpoint_path.name: 2, "policy.json": 3, "evaluation.json": 4}
        for path in sorted(source.path.rglob("*"), key=lambda path: copy_order.get(path.name, 1)):
            if path.is_file():
                files.write_atomically(self.path / path.relative_to(source.path), path.read_bytes())
        if self.load_final_evaluation():
            shutil.rmtree(self._candidates_path, ignore_errors=True)

    def validate_empty(self) -> None:
        names = (path.name for path in self.path.iterdir())
        if any(name not in (_LOCK_FILE, ".gdignore") and not name.endswith(".partial") for name in names):
            is_run = (self.path / "run.json").exists()
            raise UsageError(
                f"{self.path} is not empty, and a run is never overwritten. "
                f"Pick another --out{', or continue with --resume' if is_run else ''}."
            )

    def _remove_files(self) -> None:
        for name in ("tensorboard", "presets", "policies", "snapshots"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in ("run.json", "observations.json", ".gdignore", _LOCK_FILE):
            (self.path / name).unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()


class NamedRun(NamedTuple):
    policy_name: str | None
    """None unless the run has several policies."""
    preset: str
    run_directory: RunDirectory

    @property
    def label(self) -> str:
        names = [f"policy {self.policy_name!r}"] * (self.policy_name is not None)
        has_presets = self.preset != DEFAULT_PRESET or len(self.run_directory.list_presets()) > 1
        return ", ".join(names + [f"preset {self.preset!r}"] * has_presets)


def _select_run(runs: dict[str, RunDirectory], name: str | None, option: str, path: Path) -> RunDirectory:
    if name is None:
        raise UsageError(f"{path} has several policies. Give {option} one of: {', '.join(runs)}.")
    if name not in runs:
        raise UsageError(
            f"{option} is {name!r}, but {path} has only: {', '.join(runs)}.{suggest_name(name, runs)}"
        )
    return runs[name]


def _create_timestamped_directory() -> Path:
    timestamp = f"{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    for number in count(1):
        path = Path("runs", f"{timestamp}-{number}" if number > 1 else timestamp)
        with suppress(FileExistsError):
            path.mkdir()
            break
    return path
