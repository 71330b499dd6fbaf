"""Lets a project run a named scene or a launcher script when its settings forbid that."""

import atexit
import shutil
import tempfile
from pathlib import Path

from godot_safe_rl.engine.project_files import read_setting
from godot_safe_rl.errors import UsageError

# With this setting, Godot ignores a scene and a --script on its command line.
_SETTING = "config/disable_project_settings_override"


def prepare_overridable_project(project: Path) -> Path:
    """Return `project`, or a temporary directory of links to its files in which the setting is off."""
    if read_setting(project, _SETTING) != "true":
        return project
    mirror = Path(tempfile.mkdtemp(prefix="godot-safe-rl-"))
    atexit.register(shutil.rmtree, mirror, ignore_errors=True)
    try:
        for entry in project.iterdir():
            # The setting also disables override.cfg, which must therefore stay unread.
            if entry.name not in ("project.godot", "override.cfg"):
                (mirror / entry.name).symlink_to(entry, entry.is_dir())
    except OSError as error:
        raise UsageError(
            f"{project} sets application/{_SETTING}, so Godot runs only its main scene, and links to its "
            f"files cannot be created: {error.strerror}. Turn that setting off."
        ) from error
    settings = (project / "project.godot").read_bytes()
    (mirror / "project.godot").write_bytes(settings + f"\n[application]\n{_SETTING}=false\n".encode())
    return mirror
