"""The addon and the example project that come with this package."""

import hashlib
import shutil
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from godot_safe_rl.engine.addon import ADDON, install_addon, list_files

_PACKAGE = Path(__file__).resolve().parents[1]
_IS_WHEEL = (_PACKAGE / "bundled").is_dir()
_ROOT = _PACKAGE / "bundled" if _IS_WHEEL else _PACKAGE.parents[1]
_EXAMPLE_SOURCE = _ROOT / "godot_project"

ADDON_SOURCE = _ROOT / ADDON


def get_example_project() -> Path:
    """Return SafeRLEnv's project: the checkout's, or else a cached copy, since Godot writes into it."""
    if (_EXAMPLE_SOURCE / ADDON).is_dir():
        return _EXAMPLE_SOURCE
    digest = hashlib.sha256()
    for path in [*list_files(_EXAMPLE_SOURCE), *list_files(ADDON_SOURCE)]:
        digest.update(path.read_bytes())
    cached_project = (
        user_cache_path("godot-safe-rl", ensure_exists=True) / f"example-{digest.hexdigest()[:12]}"
    )
    with FileLock(f"{cached_project}.lock"):
        if not (cached_project / ".complete").exists():
            shutil.copytree(
                _EXAMPLE_SOURCE, cached_project, ignore=shutil.ignore_patterns(".godot"), dirs_exist_ok=True
            )
            install_addon(ADDON_SOURCE, cached_project, force=True)
            (cached_project / ".complete").touch()
    return cached_project


def resolve_example_path(path: Path) -> Path:
    """Map a path in the examples of a checkout without symlinks, which lack the addon, to the cached copy."""
    if not path.is_relative_to(_EXAMPLE_SOURCE):
        return path
    return get_example_project() / path.relative_to(_EXAMPLE_SOURCE)
