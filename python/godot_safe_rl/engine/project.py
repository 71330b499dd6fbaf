"""Resolves a game's path to the command that runs it."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from godot_safe_rl.engine.addon import ADDON, is_link_stub
from godot_safe_rl.engine.bundled import ADDON_SOURCE, get_example_project, resolve_example_path
from godot_safe_rl.engine.discovery import find_engine
from godot_safe_rl.engine.project_files import (
    PLUGIN_DIRECTORY,
    read_setting,
    to_resource_path,
    validate_godot_4_project,
)
from godot_safe_rl.engine.project_import import import_if_stale
from godot_safe_rl.engine.project_mirror import prepare_overridable_project
from godot_safe_rl.engine.requirements import prepare_project_engine
from godot_safe_rl.errors import UsageError

PathLike = str | os.PathLike[str]

_SCENE_SUFFIXES = (".tscn", ".scn")
_PLUGIN_LAUNCHER_ARGUMENTS = ("--script", str(ADDON_SOURCE / "compat" / "plugin_launcher.gd"))


@dataclass(frozen=True)
class Command:
    """A game's command line, and its physics ticks per second."""

    arguments: tuple[str, ...]
    tick_rate: int = 60
    project: Path | None = None
    """None for a pack or an exported game."""
    scene: Path | None = None
    """None for the main scene."""


def resolve_path(path: PathLike) -> Path:
    """Return `path` as an absolute path. A res:// path is in the project of the working directory."""
    # Path() turns res:// into res:/, or into res:\ on Windows.
    if match := re.match(r"res:[/\\]+|res:$", os.fspath(path)):
        if (project := _find_nearest_project(Path.cwd())) is None:
            raise UsageError(
                f"{path} is a resource path, but there is no project.godot in {Path.cwd()} or above it. "
                "Give a file path instead."
            )
        return (project / os.fspath(path)[match.end() :]).resolve()
    # Unlike Path.expanduser, this leaves a name such as "~old" unchanged.
    return Path(os.path.expanduser(path)).resolve()  # noqa: PTH111


def locate_game(game: PathLike | None) -> Path:
    """Return the absolute path of `game`. None selects SafeRLEnv."""
    path = get_example_project() if game is None else resolve_path(game)
    if not path.exists():
        raise UsageError(f"There is no game at {path}.")
    # The executable inside a bundle has the project's name, which may differ from the bundle's.
    return next(path.glob("Contents/MacOS/*"), path) if path.suffix == ".app" else path


def find_project_directory(path: Path) -> Path | None:
    """Return the project directory of a project or scene path, or None for a pack or an executable."""
    if path.is_file() and path.suffix not in _SCENE_SUFFIXES and path.name != "project.godot":
        if path.suffix != ".pck" and not os.access(path, os.X_OK):
            raise UsageError(f"{path} is not a project directory, a scene, a pack or an executable.")
        return None
    if (project := _find_nearest_project(path)) and (path.is_file() or project == path):
        return project
    raise UsageError(f"{path} is not in a Godot project: there is no project.godot.")


def prepare_command(game: PathLike | None, godot: PathLike | None) -> Command:
    """Return the command for a project, scene, pack or exported game. A stale project is imported first."""
    path = resolve_example_path(locate_game(game))
    if (project := find_project_directory(path)) is None:
        is_pack = path.suffix == ".pck"
        return Command(
            (str(find_engine(godot)), "--main-pack", str(path), *_PLUGIN_LAUNCHER_ARGUMENTS)
            if is_pack
            else (str(path),)
        )
    is_scene = path.suffix in _SCENE_SUFFIXES
    if is_link_stub(project / ADDON):
        raise UsageError(f"The addon's link in {project} is a plain file. Run `godot-safe-rl init` on it.")
    validate_godot_4_project(project)
    if not is_scene and not read_setting(project, "run/main_scene"):
        raise UsageError(f"{project} has no main scene. Set one, or give the path of a .tscn file.")
    engine = prepare_project_engine(project, godot)
    import_if_stale(engine, project)
    scene = [to_resource_path(project, path)] if is_scene else []
    tick_rate = read_setting(project, "common/physics_ticks_per_second")
    launcher = _PLUGIN_LAUNCHER_ARGUMENTS if (project / PLUGIN_DIRECTORY).is_dir() else ()
    directory = prepare_overridable_project(project) if scene or launcher else project
    return Command(
        (str(engine), "--path", str(directory), *scene, *launcher),
        int(tick_rate) if tick_rate.isdecimal() else 60,
        project,
        path if is_scene else None,
    )


def _find_nearest_project(path: Path) -> Path | None:
    return next((parent for parent in (path, *path.parents) if (parent / "project.godot").is_file()), None)
