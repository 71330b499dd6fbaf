"""Installs the addon into a project, and preserves the user's modifications."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

from godot_safe_rl.engine.project_files import validate_godot_4_project
from godot_safe_rl.errors import UsageError

ADDON = Path("addons", "safe_rl")

_MANIFEST_NAME = ".installed.json"
_PLUGIN_ENTRY = '"res://addons/safe_rl/plugin.cfg"'
_SECTION_PATTERN = re.compile(
    r"(?:^|\A\xef\xbb\xbf)[ \t]*\[editor_plugins\][^\r\n]*((?:(?!^[ \t]*\[).)*)", re.MULTILINE | re.DOTALL
)
_PLUGIN_LIST_PATTERN = re.compile(
    r'^[ \t]*enabled\s*=\s*(?:PackedStringArray\(|\[)((?:\s*"[^"]*"\s*,?)*)', re.MULTILINE
)
_TEMPLATE_CLASSES = ("SafeAIController2D", "SafeAIController3D")


def install_addon(source: Path, project: Path, *, force: bool = False) -> int:
    """Install or update the addon's files, and return how many were written.

    A manifest of installed digests distinguishes the user's edits from an older version's files.
    """
    validate_godot_4_project(project)
    target = project / ADDON
    if is_link_stub(target):
        target.unlink()
    if target.resolve() == source.resolve():
        return 0
    source_digests, target_digests = _compute_digests(source), _compute_digests(target)
    try:
        installed_digests = dict(json.loads((target / _MANIFEST_NAME).read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, TypeError):
        installed_digests = {}
    # Godot rewrites .import files itself, so a difference in one is not a user edit.
    outdated = [
        name
        for name in source_digests
        if target_digests.get(name, source_digests[name]) != source_digests[name]
        and not name.endswith(".import")
    ]
    edited = [name for name in outdated if target_digests[name] != installed_digests.get(name)]
    if edited and not force:
        raise UsageError(
            f"These files in {target} have been edited, or are from an unknown version: {', '.join(edited)}. "
            "--force replaces them, and keeps each as NAME.bak."
        )
    for name in edited:
        backup = target / f"{name}.bak"
        while backup.exists():
            backup = backup.with_name(f"{backup.name}.bak")
        (target / name).rename(backup)
    for name in target_digests.keys() - source_digests.keys():
        if target_digests[name] == installed_digests.get(name):
            _remove_obsolete_file(target, name)
    to_write = outdated + [name for name in source_digests if name not in target_digests]
    for name in to_write:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)
    (target / _MANIFEST_NAME).write_text(json.dumps(source_digests, indent=1), encoding="utf-8")
    return len(to_write)


def configure_editor(source: Path, project: Path) -> None:
    """Enable the plugin, install the script templates, and record the Python path for the dock."""
    # Resolved, so that replacing the file keeps a symlink to it.
    settings = (project / "project.godot").resolve()
    # Latin-1 round-trips every byte.
    original = settings.read_bytes().decode("latin-1")
    if (updated := enable_plugin(original)) != original:
        temporary_path = settings.with_name("project.godot.partial")
        temporary_path.write_bytes(updated.encode("latin-1"))
        shutil.copymode(settings, temporary_path)
        temporary_path.replace(settings)
    template = (source / "templates" / "agent.gd.txt").read_bytes()
    for class_name in _TEMPLATE_CLASSES:
        path = project / "script_templates" / class_name / "agent.gd"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(template)
            (path.parent / ".gdignore").touch()
    record_python_path(project)


def record_python_path(project: Path) -> None:
    """Write `sys.executable` to the editor's cache, because the path is specific to this machine."""
    (project / ".godot").mkdir(exist_ok=True)
    (project / ".godot" / "safe_rl_python").write_text(sys.executable, encoding="utf-8")


def enable_plugin(settings: str) -> str:
    """Return the project.godot text `settings` with the plugin added to the enabled list."""
    newline = "\r\n" if "\r\n" in settings else "\n"
    entry = f"enabled=PackedStringArray({_PLUGIN_ENTRY})"
    sections = list(_SECTION_PATTERN.finditer(settings))
    if not sections:
        return newline.join([settings, "[editor_plugins]", "", entry, ""])
    plugin_lists = [
        match for section in sections for match in _PLUGIN_LIST_PATTERN.finditer(settings, *section.span(1))
    ]
    if not plugin_lists:
        start = sections[-1].start(1)
        return settings[:start] + newline * 2 + entry + settings[start:]
    # Godot keeps the last assignment of a key.
    plugin_list = plugin_lists[-1]
    if _PLUGIN_ENTRY in plugin_list[1]:
        return settings
    offset = plugin_list.start(1)
    return settings[:offset] + _PLUGIN_ENTRY + (", " if plugin_list[1] else "") + settings[offset:]


def is_link_stub(path: Path) -> bool:
    """Return whether `path` is the text file that git checks out for the symlink if symlinks are off."""
    return path.is_file() and path.read_bytes().strip().endswith(ADDON.as_posix().encode())


def list_files(directory: Path) -> list[Path]:
    paths = (path for path in directory.rglob("*") if path.is_file() and path.name != _MANIFEST_NAME)
    return sorted(path for path in paths if ".godot" not in path.relative_to(directory).parts)


def _remove_obsolete_file(target: Path, name: str) -> None:
    """Remove a file, the .uid file that the editor generated for it, and the directories left empty."""
    for obsolete_name in (name, f"{name}.uid"):
        (target / obsolete_name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        if (target / parent).is_dir() and not any((target / parent).iterdir()):
            (target / parent).rmdir()


def _compute_digests(directory: Path) -> dict[str, str]:
    """Hash each file with normalised line endings, since git may have converted them."""
    return {
        path.relative_to(directory).as_posix(): hashlib.sha256(
            b"\n".join(path.read_bytes().splitlines())
        ).hexdigest()
        for path in list_files(directory)
    }
