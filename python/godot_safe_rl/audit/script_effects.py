"""Finds what a project's scripts could do to its costs, including in episodes that no audit meets.

The scan is textual and covers the whole project, so it errs toward finding an effect.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from godot_safe_rl.audit.charges import Charge, generate_scene_charges, generate_script_charges
from godot_safe_rl.audit.game_key import list_own_files

_SCRIPT_SUFFIXES = (".gd", ".cs")
# They can hold built-in scripts, animation tracks and signal connections.
_RESOURCE_SUFFIXES = (".tscn", ".tres")
_BINARY_SUFFIXES = (".scn", ".res", ".gdc", ".gdextension")

_COMMENT = re.compile(r"^[ \t]*(?:#|//).*", re.MULTILINE)
# The running game reports the nodes and the property values that these declare.
_DECLARATION = re.compile(r"^(?:\[(?:ext_resource|node) .*|(?:metadata/.*|[\w/]+ = ))", re.MULTILINE)
_CHARGE = re.compile(r"""\badd_cost\b(?:\(\s*&?["']([^"'\\]+)["']\s*,)?""")
_TICK_LIMIT = re.compile(r"\breset_after\b(?: = (\d+)[ \t]*(?:#|$))?", re.MULTILINE)
_DONE_CLEARING = re.compile(r"""\bdone\s*=(?!=|\s*true[ \t]*(?:#|$))|["':]done\\?["']""", re.MULTILINE)
_NODE_CLASS = r"\bSafe(?:Cost|HazardZone|ContactCost|SpeedLimit|KeepDistance|Tiler)[23]D"
_NODE_CHANGE = re.compile(
    r"""[."':]amount\b|\b(?:cost_name|ends_episode|by_excess|by_impact|safe_agent)\b"""
    r"|\b(?:instantiate|create_?instance|duplicate|reparent|remove_?child|replace_?by|[gs]et_?script)\b"
    r"|\bspawnable_scenes\b|_spawnable_scene|addons/safe_rl/"
    # A type hint or a cast creates no node.
    rf"|(?<!: )(?<!\bas )(?<!\bis ){_NODE_CLASS}|{_NODE_CLASS}\.",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ScriptEffects:
    charged_names: frozenset[str]
    """The literal names in calls to `add_cost`."""
    changes_costs: bool
    """A script may charge any name, or add, move or edit a cost node."""
    clears_done: bool
    """A script may continue an episode that a cost node has ended."""
    tick_limits: frozenset[int]
    """The values that scripts assign to `reset_after`. 0 stands for no limit, or an unknown one."""
    charges: tuple[tuple[str, Charge], ...]
    """Of the calls to `add_cost`, and of the cost nodes that a script may add. Each has its cost's name."""
    is_complete: bool
    """False if the project also has code that cannot be read."""


def find_script_effects(project: Path) -> ScriptEffects:
    paths = list(list_own_files(project))
    sources = []
    scene_charges: list[tuple[str, Charge]] = []
    for path in paths:
        if path.suffix in _SCRIPT_SUFFIXES:
            sources.append(_COMMENT.sub("", path.read_text("utf-8", errors="replace")))
        elif path.suffix in _RESOURCE_SUFFIXES:
            text = path.read_text("utf-8", errors="replace")
            # A built-in script's quotes are escaped.
            sources.append(_DECLARATION.sub("", text).replace('\\"', '"'))
            scene_charges += generate_scene_charges(text, project)
    source = "\n".join(sources)
    charged_names = frozenset(_CHARGE.findall(source))
    changes_costs = "" in charged_names or bool(_NODE_CHANGE.search(source))
    script_charges = [charge for text in sources for charge in generate_script_charges(text)]
    return ScriptEffects(
        charged_names=charged_names - {""},
        changes_costs=changes_costs,
        clears_done=bool(_DONE_CLEARING.search(source)),
        tick_limits=frozenset(int(value or 0) for value in _TICK_LIMIT.findall(source)),
        charges=(*script_charges, *(scene_charges if changes_costs else [])),
        is_complete=not any(path.suffix in _BINARY_SUFFIXES for path in paths),
    )
