"""Finds the scenes that have a sync node, to explain why a game does not connect."""

import re
from dataclasses import dataclass
from pathlib import Path

from godot_safe_rl.engine.project_files import list_project_files, read_setting, read_text

_SYNC_PATTERN = re.compile(r"\bSafeSync\b|\bSync\.new\(|addons/(safe_rl|godot_rl_agents)/sync\.gd")
_REFERENCE_PATTERN = re.compile(r'"\*?((?:res|uid)://[^"]+)"')
_SCENE_CHANGE_PATTERN = re.compile(r"^.*change_scene_to_file.*$", re.MULTILINE)
_TEXT_SUFFIXES = (".tscn", ".gd", ".cs")
_MAX_LISTED_SCENES = 5


@dataclass(frozen=True)
class SyncSearch:
    """The result of a search for sync nodes in a project's text files."""

    scene: Path | None
    """The scene that is launched, if it is a text file."""
    is_sync_missing: bool
    """Whether `scene`, the autoloads and everything that they refer to have no sync node."""
    scenes_with_sync: list[Path]

    def format_advice(self) -> str:
        if self.scene in self.scenes_with_sync and not self.is_sync_missing:
            return (
                f"{self.scene} has a sync node, so it may be slow to load. "
                "godot-rl's Sync connects only in training mode."
            )
        if self.is_sync_missing:
            cause = f"{self.scene} has no SafeSync node, and no godot-rl Sync node."
        else:
            cause = "Is its scene a menu? It needs a SafeSync node, or godot-rl's Sync in training mode."
        if other_scenes := [str(scene) for scene in self.scenes_with_sync if scene != self.scene]:
            return (
                f"{cause} Give a scene that has one as GAME: {', '.join(other_scenes[:_MAX_LISTED_SCENES])}"
            )
        return f"{cause} Add one to the scene." if self.is_sync_missing else cause


def search_sync_nodes(project: Path, scene: Path | None) -> SyncSearch:
    """Search `project`. `scene` defaults to its main scene."""
    texts = {
        file: read_text(file)
        for file in list_project_files(project)
        if file.suffix in _TEXT_SUFFIXES and file.is_file()
    }
    files_by_uid = {
        match[1]: file
        for file, text in texts.items()
        if (match := re.match(r'\[gd_scene.* uid="(.*?)"', text))
    }

    def resolve_reference(reference: str) -> Path:
        return files_by_uid.get(reference) or project / reference.removeprefix("res://")

    scene = scene or resolve_reference(read_setting(project, "run/main_scene"))
    autoloads = re.findall(r'="\*(res://[^"]+)"', read_text(project / "project.godot"))
    pending, visited = [scene, *map(resolve_reference, autoloads)], set()
    is_sync_missing = scene in texts
    while pending and is_sync_missing:
        if (file := pending.pop()) in visited:
            continue
        visited.add(file)
        text = _SCENE_CHANGE_PATTERN.sub("", texts.get(file, ""))
        is_sync_missing = file.suffix != ".scn" and not _SYNC_PATTERN.search(text)
        pending += map(resolve_reference, _REFERENCE_PATTERN.findall(text))
    scenes_with_sync = [
        file for file, text in texts.items() if file.suffix == ".tscn" and _SYNC_PATTERN.search(text)
    ]
    return SyncSearch(scene if scene in texts else None, is_sync_missing, sorted(scenes_with_sync))
