"""Packs a game into a zip archive, to run it on another machine."""

import hashlib
import io
import shutil
import time
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from godot_safe_rl.engine.project import PathLike, find_project_directory, locate_game
from godot_safe_rl.engine.project_files import list_project_files
from godot_safe_rl.errors import UsageError

MAX_BYTES = 2 << 30
_CACHE_TTL_SECONDS = 30 * 24 * 3600
# The files that Godot's export writes next to an executable.
_EXPORT_FILE_PATTERNS = ("*.so", "*.dll", "data_*_*/**/*", "override.cfg")


@dataclass(frozen=True)
class GameArchive:
    archive: bytes
    entry: str
    """The game's path within the archive."""

    @classmethod
    def from_game(cls, game: PathLike | None) -> "GameArchive":
        path = locate_game(game)
        if root := find_project_directory(path):
            files = [file for file in list_project_files(root) if not file.name.startswith(".")]
        else:
            root, files = path.parent, [path, path.with_suffix(".pck")]
            if path.suffix != ".pck":
                files += [file for pattern in _EXPORT_FILE_PATTERNS for file in root.glob(pattern)]
        return cls(pack_files(root, sorted(set(files))), path.relative_to(root).as_posix())

    def unpack(self) -> Path:
        """Extract into the cache, so that a machine imports each version of a project once."""
        cache = user_cache_path("godot-safe-rl") / "parcels"
        cache.mkdir(parents=True, exist_ok=True)
        directory = cache / hashlib.sha256(self.archive).hexdigest()[:16]
        with FileLock(cache / ".lock"):
            if not (directory / ".used").exists():
                unpack_files(self.archive, directory)
                (directory / self.entry).chmod(0o755)
            (directory / ".used").touch()
            for stamp in cache.glob("*/.used"):
                if stamp.stat().st_mtime < time.time() - _CACHE_TTL_SECONDS:
                    stamp.unlink()
                    shutil.rmtree(stamp.parent, ignore_errors=True)
        return directory / self.entry


def pack_files(root: Path, paths: Iterable[Path]) -> bytes:
    """Return a zip of the regular files in `paths`. The output is deterministic."""
    files = [path for path in paths if path.is_file()]
    if sum(file.stat().st_size for file in files) > MAX_BYTES:
        raise UsageError(
            f"{root} is over {MAX_BYTES >> 30} GiB, the size limit for a game or run sent to a cluster."
        )
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        for file in files:
            zip_file.writestr(zipfile.ZipInfo(file.relative_to(root).as_posix()), file.read_bytes())
    return archive.getvalue()


def unpack_files(archive: bytes, directory: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(archive)) as zip_file:
        zip_file.extractall(directory)
