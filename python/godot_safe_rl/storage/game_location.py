"""Finds a run's game after the two have been moved or copied together."""

import os
from contextlib import suppress
from pathlib import Path

from godot_safe_rl.engine.project import find_project_directory
from godot_safe_rl.errors import UsageError
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.trusted_games import get_trusted_game, is_trusted_game


def locate_run_game(run_directory: RunDirectory, record: RunRecord) -> str | None:
    """Return the game at the recorded path relative to the run if there is one, or else `record.game`."""
    if record.relative_game:
        path = Path(os.path.normpath(run_directory.path.resolve() / record.relative_game))
        with suppress(OSError, ValueError):
            if path.is_file() or (path / "project.godot").is_file():
                return str(path.resolve())
    return record.game


def locate_trusted_game(run_directory: RunDirectory, record: RunRecord) -> str | None:
    """Return the run's game, or raise if it is untrusted.

    A copy of a trusted project is trusted for the runs that it contains.
    """
    game = locate_run_game(run_directory, record)
    if game and record.game and is_trusted_game(record.game) and _is_run_inside(run_directory, Path(game)):
        return game
    return get_trusted_game(game)


def _is_run_inside(run_directory: RunDirectory, game: Path) -> bool:
    """Whether `game` is a project that contains the run, or one of that project's scenes."""
    with suppress(UsageError):
        return find_project_directory(game) in run_directory.path.resolve().parents
    return False
