"""Finds a Godot 4, or fetches one."""

import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from godot_safe_rl.engine import debian, official
from godot_safe_rl.errors import UsageError

MIN_VERSION = (4, 5)
"""The addon catches script errors with `Logger`, which came with this version."""

_COMMANDS = ("godot", "godot4", "godot-mono", "org.godotengine.Godot")
_INSTALL_PATTERNS = (
    "/Applications/Godot*.app",
    "~/Applications/Godot*.app",
    "~/Library/Application Support/Steam/steamapps/common/Godot Engine/Godot.app",
    "~/Applications/Godot_v4*",
    "~/.local/bin/[Gg]odot*",
    "~/.local/share/Steam/steamapps/common/Godot Engine/godot.*",
    "~/.local/share/flatpak/exports/bin/org.godotengine.Godot",
    "/var/lib/flatpak/exports/bin/org.godotengine.Godot",
    "~/scoop/apps/godot/current/godot.exe",
    "~/AppData/Local/Microsoft/WinGet/Packages/GodotEngine.GodotEngine*/Godot_v4*.exe",
    "C:/Program Files/Godot*/Godot*.exe",
    "C:/Program Files (x86)/Steam/steamapps/common/Godot Engine/godot.*.exe",
)


class EngineBuild(NamedTuple):
    version: tuple[int, int]
    has_dotnet: bool


def format_version(version: tuple[int, int]) -> str:
    return f"{version[0]}.{version[1]}"


def find_engine(
    godot: str | os.PathLike[str] | None = None,
    version: tuple[int, int] | None = None,
    *,
    needs_dotnet: bool = False,
) -> Path:
    """Return `godot`, `$GODOT`, an engine on PATH or in a standard location, or else a downloaded one.

    :param version: Among the installed engines, this one takes precedence, and then the nearest newer one.
    :param needs_dotnet: Whether a .NET build takes precedence over that.
    """
    if requested := godot or os.environ.get("GODOT"):
        return _validate_engine(Path(shutil.which(requested) or requested).expanduser().absolute())
    rejection_reason, ranks = "", {}
    for candidate in _list_installed_engines():
        try:
            engine = _validate_engine(candidate)
        except UsageError as error:
            rejection_reason = f"{error}\n"
            continue
        build = read_engine_build(engine)
        lacks_dotnet = needs_dotnet and not build.has_dotnet
        if not lacks_dotnet and version in (None, build.version):
            return engine
        ranks[engine] = lacks_dotnet, build.version < (version or MIN_VERSION), build.version
    if ranks:
        return min(ranks, key=ranks.__getitem__)
    for source in (official, debian):
        if (_get_cache_directory(source.DIRECTORY_NAME) / ".complete").exists():
            return fetch_engine(from_debian=source is debian)
    print(f"{rejection_reason}No Godot 4 was found.", file=sys.stderr)
    return fetch_engine(from_debian=debian.is_available())


def fetch_engine(*, from_debian: bool) -> Path:
    """Download Godot into the user's cache, unless it is already cached."""
    source = debian if from_debian else official
    directory = _get_cache_directory(source.DIRECTORY_NAME)
    directory.parent.mkdir(parents=True, exist_ok=True)
    engine: Path = source.get_executable_path(directory)
    with FileLock(directory.with_name(f"{directory.name}.lock")):
        if not (directory / ".complete").exists():
            print(f"Fetching {source.DESCRIPTION} into {directory}", file=sys.stderr)
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir()
            source.install_engine(directory)
            _validate_engine(engine)
            (directory / ".complete").touch()
    return engine


@cache
def read_engine_build(path: Path) -> EngineBuild:
    output = ""
    with suppress(OSError, subprocess.TimeoutExpired):
        output = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=30
        ).stdout
    match = re.search(r"^(\d+)\.(\d+)(\.\d+)?\.[a-z].*", output, re.MULTILINE)
    if not match:
        raise UsageError(f"{path} does not run as Godot: `--version` printed no version.")
    return EngineBuild((int(match[1]), int(match[2])), ".mono" in match[0])


def _get_cache_directory(name: str) -> Path:
    return user_cache_path("godot-safe-rl") / "engines" / name


def _list_installed_engines() -> Iterator[Path]:
    yield from (Path(path) for command in _COMMANDS if (path := shutil.which(command)))
    for pattern in _INSTALL_PATTERNS:
        yield from map(Path, sorted(glob.glob(str(Path(pattern).expanduser())), reverse=True))  # noqa: PTH207


def _validate_engine(path: Path) -> Path:
    if path.suffix == ".app":
        path = path / "Contents" / "MacOS" / "Godot"
    if not path.is_file():
        raise UsageError(f"There is no Godot at {path}.")
    if (version := read_engine_build(path).version) < MIN_VERSION:
        raise UsageError(
            f"{path} is Godot {format_version(version)}, and godot-safe-rl needs "
            f"Godot {format_version(MIN_VERSION)} or newer. `godot-safe-rl engine --official` fetches one."
        )
    return path
