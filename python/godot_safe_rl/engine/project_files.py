"""Reads a project's files and settings, without the engine."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from godot_safe_rl.errors import UsageError

PLUGIN_DIRECTORY = Path("addons", "godot_rl_agents")

_GODOT_4_CONFIG_VERSION = 5


def walk_project(project: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each directory that Godot scans, with its files."""
    for directory, subdirectories, files in os.walk(project, followlinks=True):
        if ".gdignore" in files:
            subdirectories.clear()
            continue
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        yield Path(directory), [Path(directory, name) for name in files]


def list_project_files(project: Path) -> Iterator[Path]:
    return (file for _, files in walk_project(project) for file in files)


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def read_setting(project: Path, key: str) -> str:
    """Return the last value of `key` in project.godot, or "". `key` is given without its section."""
    values = re.findall(rf"^[ \t]*{re.escape(key)}[ \t]*=(.*)", read_text(project / "project.godot"), re.M)
    return values[-1].strip().strip('"') if values else ""


def to_resource_path(project: Path, path: Path) -> str:
    return f"res://{path.relative_to(project).as_posix()}"


def validate_godot_4_project(project: Path) -> None:
    if not (project / "project.godot").is_file():
        raise UsageError(f"{project} is not a Godot project: it has no project.godot.")
    config_version = read_setting(project, "config_version")
    if config_version.isdecimal() and int(config_version) < _GODOT_4_CONFIG_VERSION:
        raise UsageError(
            f"{project} is a Godot 3 project: its config_version is {config_version}. "
            "Open it in Godot 4 to convert it first."
        )
