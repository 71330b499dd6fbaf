"""Reads and writes a run's files, which may be untrusted or truncated."""

import json
import os
import secrets
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from godot_safe_rl.errors import UsageError, format_validation_error

FORMAT = 5
"""Formats 1 to 4 are subsets of it, so older files need no migration."""
MAX_FILE_BYTES = 256 << 20
_RUN_ENTRIES = (
    *("run.json", "policy.json", "evaluation.json", "diagnosis.json", "observations.json"),
    *(
        "curriculum.json",
        "curve.json",
        "audits",
        "candidates",
        "tensorboard",
        "presets",
        "policies",
        "snapshots",
    ),
)

_Data = TypeVar("_Data")


def write_atomically(path: Path, data: bytes) -> None:
    """Write to a temporary file and rename it, so that `path` is never incomplete."""
    temporary_path = path.with_name(f".{secrets.token_hex(4)}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with temporary_path.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        _replace_with_retries(temporary_path, path)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        if temporary_path.exists():
            temporary_path.unlink()


def _replace_with_retries(temporary_path: Path, path: Path) -> None:
    """Windows denies the rename while a process, such as `watch` or a virus scanner, has `path` open."""
    for _ in range(40):
        with suppress(PermissionError):
            temporary_path.replace(path)
            return
        time.sleep(0.05)
    temporary_path.replace(path)


def read_json(path: Path, schema: type[_Data], *, has_format: bool = True) -> _Data:
    validate_readable(path)
    try:
        data = json.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is damaged: {error}") from error
    if has_format:
        validate_format(path, data.get("format") if isinstance(data, dict) else None)
    try:
        return TypeAdapter(schema).validate_python(data)
    except ValidationError as error:
        raise UsageError(f"{path} is damaged: {format_validation_error(error)}") from error


def validate_readable(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"{path.parent} is not a run, or is incomplete: it has no {path.name}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB.")


def validate_format(path: Path, version: Any) -> None:
    if type(version) is not int or version < 1:
        raise UsageError(f"{path} is damaged: it has no format version.")
    if version > FORMAT:
        raise UsageError(
            f"{path} has format {version}, and this version reads up to {FORMAT}. Upgrade godot-safe-rl."
        )


def validate_output_path(output_path: Path) -> None:
    """Raise if `output_path` would replace a file of a run directory, or be read as one."""
    path = output_path.resolve()
    for directory in path.parents:
        if (directory / "run.json").exists() and path.relative_to(directory).parts[0].lower() in _RUN_ENTRIES:
            raise UsageError(f"{output_path} is a run's own file. Pick another --out.")
