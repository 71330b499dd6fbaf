"""Has Godot import a project whose files, or whose engine, have changed."""

import subprocess
import sys
import threading
from pathlib import Path

from filelock import FileLock

from godot_safe_rl.engine.addon import record_python_path
from godot_safe_rl.engine.discovery import format_version, read_engine_build
from godot_safe_rl.engine.project_files import read_text, walk_project
from godot_safe_rl.errors import GameError, UsageError

NOTICE_SECONDS = 5.0


def import_if_stale(engine: Path, project: Path) -> None:
    """Class names and assets only resolve after an import, which the editor would otherwise do."""
    cache = project / ".godot"
    # It holds the minor version of the engine that imported the project. The dock writes it too.
    stamp_path = cache / "safe_rl_imported"
    version = format_version(read_engine_build(engine).version)

    def is_imported() -> bool:
        return (
            stamp_path.exists()
            and read_text(stamp_path) == version
            and stamp_path.stat().st_mtime_ns >= _get_last_change_ns(project)
        )

    if is_imported():
        return
    try:
        cache.mkdir(exist_ok=True)
        with FileLock(cache / "safe_rl_import.lock"):
            # Another process may have imported the project while this one waited for the lock.
            if not is_imported():
                record_python_path(project)
                _run_import(engine, project)
                stamp_path.write_text(version, encoding="utf-8")
    except OSError as error:
        raise UsageError(
            f"Godot must import {project} before it can run, and cannot write to {cache}: "
            f"{error.strerror}. Make the project writable, or copy it to a directory that is."
        ) from error


def _run_import(engine: Path, project: Path) -> None:
    notice = f"Godot is importing {project}. It does so again only after a file changes."
    notice_timer = threading.Timer(NOTICE_SECONDS, print, [notice], {"file": sys.stderr})
    notice_timer.start()
    try:
        result = subprocess.run(
            [engine, "--headless", "--path", project, "--import"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    finally:
        notice_timer.cancel()
    if result.returncode != 0:
        raise GameError(f"Godot could not import {project}:\n{result.stdout[-2000:]}")


def _get_last_change_ns(project: Path) -> int:
    # A rename or a deletion changes the directory's mtime. A copy that preserves mtime changes the file's
    # ctime, except on Windows, where that is the creation time.
    stats = (path.lstat() for directory, files in walk_project(project) for path in (directory, *files))
    return max((max(stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats), default=0)
