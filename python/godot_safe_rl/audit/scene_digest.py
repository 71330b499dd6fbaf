"""The part of a scene file that identifies the game.

A SafeSync's `policy_file` never acts while a trainer is connected, so assigning an audited policy to it
must not invalidate that audit. A controller's `policy_file` can control an opponent, and is kept.
"""

import re
from pathlib import Path

_SYNC_SCRIPT = re.compile(
    rb'^\[ext_resource [^\n]*path="res://addons/safe_rl/sync\.gd"[^\n]* id="([^"]+)"', re.M
)
_POLICY_PROPERTY = re.compile(rb'^policy_file = ExtResource\("([^"]+)"\)\r?\n', re.M)
_SECTION_START = re.compile(rb"^(?=\[node )", re.M)
# Godot 4.5 writes the number of resources into the header.
_LOAD_STEPS = re.compile(rb"\A(\[gd_scene) load_steps=\d+")


def read_game_file(path: Path) -> bytes | None:
    """Return a text scene without its SafeSync's `policy_file`, or None for any other file."""
    if path.suffix != ".tscn" or not (sync_script := _SYNC_SCRIPT.search(content := path.read_bytes())):
        return None
    sections, resource_ids = _SECTION_START.split(content), []
    for index, section in enumerate(sections):
        if b'\nscript = ExtResource("%s")' % sync_script[1] in section:
            resource_ids += _POLICY_PROPERTY.findall(section)
            sections[index] = _POLICY_PROPERTY.sub(b"", section)
    content = b"".join(sections)
    for resource_id in resource_ids:
        if b'ExtResource("%s")' % resource_id not in content:
            declaration = rb'^\[ext_resource [^\n]* id="%s"\]\r?\n' % re.escape(resource_id)
            content = re.sub(declaration, b"", content, flags=re.M)
    return _LOAD_STEPS.sub(rb"\1", content)
