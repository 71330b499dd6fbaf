"""The state that training resumes from, as safetensors. Loading it runs no code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from godot_safe_rl.errors import MALFORMED_DATA_ERRORS, UsageError
from godot_safe_rl.specs.step import Array
from godot_safe_rl.storage import files


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, Array]
    """By the key GROUP.NAME."""
    state: dict[str, Any]
    """JSON data."""

    @classmethod
    def from_groups(cls, groups: Mapping[str, Mapping[str, Any]], state: dict[str, Any]) -> "Checkpoint":
        """Copy each group's values, which may be anything that NumPy converts."""
        arrays = {
            f"{group}.{name}": np.array(value, order="C")
            for group, values in groups.items()
            for name, value in values.items()
        }
        return cls(arrays, json.loads(json.dumps(state, default=lambda array: array.tolist())))

    def get_group(self, group: str) -> dict[str, Array]:
        prefix = f"{group}."
        arrays = {
            key.removeprefix(prefix): array for key, array in self.arrays.items() if key.startswith(prefix)
        }
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise ValueError(f"{group} has a number that is not finite")
        return arrays


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    metadata = {"format": str(files.FORMAT), "state": json.dumps(checkpoint.state)}
    files.write_atomically(path, safetensors.numpy.save(checkpoint.arrays, metadata))


@contextmanager
def open_checkpoint(path: Path) -> Iterator[Checkpoint]:
    """Within the block, an error that malformed data causes is reported as damage to `path`."""
    files.validate_readable(path)
    try:
        with safe_open(path, "numpy") as file:
            files.validate_format(path, int(file.metadata()["format"]))
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            state = json.loads(file.metadata()["state"])
        yield Checkpoint(arrays, state)
    except UsageError:
        raise
    except (*MALFORMED_DATA_ERRORS, SafetensorError, RuntimeError) as error:
        raise UsageError(f"{path} is damaged: {error}") from error
