"""What a project needs from the engine that runs it: a version, and .NET with a current build."""

import os
import re
import warnings
from pathlib import Path

from godot_safe_rl.engine import csharp
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.engine.discovery import MIN_VERSION, find_engine, format_version, read_engine_build
from godot_safe_rl.engine.project_files import read_setting
from godot_safe_rl.errors import UsageError


def prepare_project_engine(project: Path, godot: str | os.PathLike[str] | None) -> Path:
    """Return an engine that runs `project` as its author does, and build its C#. Or raise with the cause."""
    csharp_script = csharp.find_used_script(project)
    # The examples are written for every supported version.
    saved_version = None if project == get_example_project() else _read_saved_version(project)
    engine = find_engine(godot, saved_version, needs_dotnet=csharp_script is not None)
    build = read_engine_build(engine)
    if csharp_script and not build.has_dotnet:
        raise UsageError(
            f"{project} uses C# ({csharp_script}), but {engine} is not a .NET build of Godot, and would "
            "skip those scripts. Give the path of a .NET build with --godot, or in $GODOT."
        )
    if saved_version and saved_version != build.version:
        _report_version_mismatch(project, saved_version, engine)
    if csharp_script:
        csharp.build_if_stale(project)
    return engine


def _read_saved_version(project: Path) -> tuple[int, int] | None:
    match = re.search(r'"(\d+)\.(\d+)"', read_setting(project, "config/features"))
    return (int(match[1]), int(match[2])) if match else None


def _report_version_mismatch(project: Path, saved_version: tuple[int, int], engine: Path) -> None:
    """Raise if `engine` is older than `project`, and warn if it is newer."""
    engine_version = read_engine_build(engine).version
    saved_text, engine_text = format_version(saved_version), format_version(engine_version)
    mismatch = f"{project} was saved by Godot {saved_text}, but {engine} is Godot {engine_text}."
    advice = f"Give the path of Godot {saved_text} with --godot, or in $GODOT."
    if engine_version < saved_version:
        raise UsageError(f"{mismatch} {advice}")
    if saved_version < MIN_VERSION:
        advice = f"godot-safe-rl needs Godot {format_version(MIN_VERSION)} or newer."
    warnings.warn(
        f"{mismatch} It imports the project, which can rewrite .import files, and its physics may differ. "
        f"{advice} To upgrade the project, open it in Godot {engine_text}.",
        stacklevel=1,
    )
