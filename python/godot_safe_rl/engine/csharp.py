"""Finds a project's use of C#, and builds its assembly."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from godot_safe_rl.engine.project_files import (
    PLUGIN_DIRECTORY,
    list_project_files,
    read_setting,
    read_text,
    to_resource_path,
)
from godot_safe_rl.errors import GameError, UsageError

_ASSEMBLY_DIRECTORY = Path(".godot", "mono", "temp", "bin", "Debug")
_STAMP_PATH = Path(".godot", "safe_rl_built")
_REFERRER_SUFFIXES = (".godot", ".tscn", ".scn", ".tres", ".res", ".gd")
# The installer's directory on macOS, which is not on the PATH of a program started from the Finder.
_MACOS_DOTNET_ROOT = "/usr/local/share/dotnet"
_MAX_ERROR_LINES = 10


def find_used_script(project: Path) -> str | None:
    """Return a C# script that the project refers to. Training does not use the godot-rl plugin's own."""
    files = [
        file for file in list_project_files(project) if not file.is_relative_to(project / PLUGIN_DIRECTORY)
    ]
    patterns = {file: _compile_reference_pattern(file) for file in files if file.suffix == ".cs"}
    for referrer in (file for file in files if patterns and file.suffix in _REFERRER_SUFFIXES):
        text = read_text(referrer)
        for script, pattern in patterns.items():
            if pattern.search(text):
                return to_resource_path(project, script)
    return None


def build_if_stale(project: Path) -> None:
    """Only the editor builds the assembly: a game that is launched directly loads the last build."""
    name = read_setting(project, "project/assembly_name") or read_setting(project, "config/name")
    project_file = project / f"{name}.csproj"
    if not project_file.is_file():
        raise UsageError(
            f"{project} uses C#, but has no {project_file.name}. Create it in the editor, with "
            "Project > Tools > C# > Create C# solution."
        )
    assembly = project / _ASSEMBLY_DIRECTORY / f"{name}.dll"
    if not _is_stale(project, assembly):
        return
    (project / _STAMP_PATH).parent.mkdir(exist_ok=True)
    with FileLock(project / _STAMP_PATH.with_suffix(".lock")):
        # Another process may have built the project while this one waited for the lock.
        if _is_stale(project, assembly):
            _run_build(project_file)
            if not assembly.exists():
                raise GameError(f"`dotnet build {project_file.name}` did not write {assembly}.")
            (project / _STAMP_PATH).touch()


def _compile_reference_pattern(script: Path) -> re.Pattern[str]:
    """Match the file name of `script`, its UID, and a use of its class if that is global."""
    alternatives = [rf"""[/"']{re.escape(script.name)}"""]
    if (uid_path := script.with_suffix(".cs.uid")).is_file():
        alternatives += re.findall(r"uid://\w+", read_text(uid_path))
    if "GlobalClass" in read_text(script):
        alternatives.append(rf"\b{re.escape(script.stem)}\.new")
    return re.compile(rf"(?:{'|'.join(alternatives)})\b")


def _is_stale(project: Path, assembly: Path) -> bool:
    if not assembly.exists():
        return True
    # The stamp dates a build that left the assembly as it was.
    build_time = max(path.stat().st_mtime_ns for path in (assembly, project / _STAMP_PATH) if path.exists())
    sources = (file for file in list_project_files(project) if file.suffix in (".cs", ".csproj"))
    return any(file.stat().st_mtime_ns > build_time for file in sources)


def _run_build(project_file: Path) -> None:
    directories = [os.environ.get("PATH"), os.environ.get("DOTNET_ROOT"), _MACOS_DOTNET_ROOT]
    dotnet = shutil.which("dotnet", path=os.pathsep.join(filter(None, directories)))
    if dotnet is None:
        raise UsageError(
            f"The C# assembly of {project_file} is missing or older than its sources, and `dotnet` is not on "
            "PATH or in $DOTNET_ROOT. Install the .NET SDK, or press Build in the editor."
        )
    print(f"Building {project_file} with dotnet.", file=sys.stderr)
    result = subprocess.run(
        # A build server would outlive the build, and hold its output pipe open.
        [dotnet, "build", project_file, "--configuration", "Debug", "--disable-build-servers"],
        cwd=project_file.parent,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    )
    if result.returncode != 0:
        lines = result.stdout.strip().splitlines()
        # MSBuild prints each error twice.
        errors = list(dict.fromkeys(line.strip() for line in lines if ": error " in line))
        details = errors[:_MAX_ERROR_LINES] or lines[-_MAX_ERROR_LINES:]
        raise GameError("\n  ".join([f"`dotnet build` failed for {project_file}:", *details]))
