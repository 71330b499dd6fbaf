"""Identifies the version of a game that evidence belongs to."""

import hashlib
import inspect
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from godot_safe_rl import envs
from godot_safe_rl.audit.scene_digest import read_game_file
from godot_safe_rl.engine.addon import ADDON
from godot_safe_rl.engine.project import find_project_directory
from godot_safe_rl.engine.project_files import PLUGIN_DIRECTORY, list_project_files

UNKNOWN_CONTENT = "unknown"
"""The content digest of a game that the user started, whose files are not known."""

# Documents, tools, builds and this package's own outputs, none of which a running game depends on.
_IGNORED_SUFFIXES = frozenset(
    ".avi .exe .html .log .md .ogv .onnx .pck .py .pyc .tmp .toml .uid .x86_64 .zip".split()  # noqa: SIM905
)
# A run directory, and a Python environment.
_IGNORED_DIRECTORY_MARKERS = ("run.json", "pyvenv.cfg")
_POLICY_KEYS = (b'"interface"', b'"normalisation"', b'"layers"', b'"action_mode"')
_CHUNK_BYTES = 1 << 20

PolicyDigests = tuple[tuple[str, str], ...]
"""Pairs of a policy name and that policy's digest, sorted by name."""


class GameKey(BaseModel):
    """Episodes are pooled only if all of these are equal."""

    model_config = ConfigDict(frozen=True)

    content: str
    """The digest of the game's files. It does not depend on their location."""
    scene: str
    arguments: tuple[str, ...]
    policy_name: str | None
    action_repeat: int | None
    tick_rate: int | None = None
    engine: str
    partners: PolicyDigests = ()
    """The run's other policies."""
    opponents: PolicyDigests = ()
    """In self-play, the policies of the opposing team."""


def list_game_files(project: Path) -> Iterator[Path]:
    """Yield the files of `project` that can change how it plays, in a fixed order."""
    paths = sorted(list_project_files(project), key=Path.as_posix)
    marked = {path.parent for path in paths if path.name in _IGNORED_DIRECTORY_MARKERS}
    # The .NET build rewrites obj/, and Godot imports a report's CSV as translations.
    ignored_directories = (marked | {project / "obj"}) - {project}
    for path in paths:
        is_output = path.name.startswith((".", "report.")) or path.suffix.lower() in _IGNORED_SUFFIXES
        is_source = path.suffix in (".gd", ".cs", ".tscn", ".tres")
        if (is_output and not is_source) or not ignored_directories.isdisjoint(path.parents):
            continue
        if path.is_file() and not _is_policy_file(path):
            yield path


def list_own_files(project: Path) -> Iterator[Path]:
    """Yield the game's files, apart from those of this addon and of the godot-rl plugin."""
    addon_directories = {project / ADDON, project / PLUGIN_DIRECTORY}
    return (path for path in list_game_files(project) if addon_directories.isdisjoint(path.parents))


def compute_content_digest(game_path: Path) -> str:
    """Hash a project, the project of a scene, a pack, or an executable with its pack."""
    if project := find_project_directory(game_path):
        return _hash_files((path.relative_to(project).as_posix(), path) for path in list_game_files(project))
    bundle_packs = game_path.parent.glob("../Resources/*.pck") if game_path.parent.name == "MacOS" else []
    paths = dict.fromkeys([game_path, game_path.with_suffix(".pck"), *bundle_packs])
    return _hash_files(("", path) for path in paths if path.is_file())


def compute_env_digest(env_id: str) -> str:
    """Hash a Gymnasium id, and the source files that define its environment and register it."""
    with closing(envs.make_env(env_id)) as env:
        modules: list[Any] = [inspect.getmodule(type(env.unwrapped)), sys.modules.get(env_id.split(":")[0])]
    paths = dict.fromkeys(Path(getattr(module, "__file__", None) or os.devnull) for module in modules)
    return _hash_files((env_id, path) for path in paths)


def _is_policy_file(path: Path) -> bool:
    if path.suffix.lower() != ".json":
        return False
    content = path.read_bytes()
    return all(key in content for key in _POLICY_KEYS)


def _hash_files(named_paths: Iterable[tuple[str, Path]]) -> str:
    digest = hashlib.sha256()
    for name, path in named_paths:
        if (content := read_game_file(path)) is not None:
            digest.update(os.fsencode(f"{name}\0{len(content)}\0") + content)
            continue
        digest.update(os.fsencode(f"{name}\0{path.stat().st_size}\0"))
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                digest.update(chunk)
    return digest.hexdigest()[:16]
