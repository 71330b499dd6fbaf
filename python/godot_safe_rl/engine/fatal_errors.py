"""Recognises the lines of a game's output after which its costs cannot be trusted."""

import json
import re
from functools import cache

from godot_safe_rl.engine.bundled import ADDON_SOURCE

_UNIMPORTED_BLEND_FILE = re.compile(
    r"(?:No loader found for resource|Failed loading resource): (res://.*\.blend)\b"
)


def describe_fatal_error(line: str) -> str | None:
    """Return the error message for `line`, or None if it is no script error and no fatal engine error."""
    severity, _, cause = line.partition(": ")
    if severity == "SCRIPT ERROR":
        return "A script of the game failed."
    if severity == "ERROR" and (match := _UNIMPORTED_BLEND_FILE.match(cause)):
        return (
            f"Godot has not imported {match[1]}, because it needs Blender for that. Install Blender, set its "
            "path in the Godot editor under Editor Settings > FileSystem > Import > Blender, and open the "
            "project there once. Or export the model from Blender as a .glb file, and use that."
        )
    if severity in ("ERROR", "WARNING"):
        for pattern, advice in _load_advice_by_pattern().items():
            if pattern.search(cause):
                return f"Engine error: {cause}\n{advice}"
    return None


@cache
def _load_advice_by_pattern() -> dict[re.Pattern[str], str]:
    """The addon reads the same file."""
    entries = json.loads((ADDON_SOURCE / "agents" / "fatal_errors.json").read_bytes())
    return {re.compile(entry["pattern"]): entry["advice"] for entry in entries}
