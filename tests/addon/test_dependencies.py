"""The dependencies between the addon's directories."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

from godot_safe_rl.engine.bundled import ADDON_SOURCE

ADDON = ADDON_SOURCE.resolve()
SCRIPT_REFERENCE = re.compile(r'^[^#\n]*?(?:preload\(\s*|extends\s+)"([^"]+)"', re.MULTILINE)


def list_dependencies():
    """Yield each script with each file that it preloads or extends by path."""
    for script in ADDON.rglob("*.gd"):
        for reference in SCRIPT_REFERENCE.findall(script.read_text(encoding="utf-8")):
            relative_path = reference.removeprefix("res://addons/safe_rl/")
            base_directory = script.parent if relative_path == reference else ADDON
            yield script, (base_directory / relative_path).resolve()


def get_top_directory(path):
    """The first directory of `path` below the addon, or "." for the node scripts at the top."""
    parts = path.relative_to(ADDON).parts
    return parts[0] if len(parts) > 1 else "."


def test_addon_references_by_path_name_existing_files():
    assert [(script, target) for script, target in list_dependencies() if not target.is_file()] == []


def test_addon_directories_by_preload_and_extends_have_no_cycle():
    graph = defaultdict(set)
    for script, target in list_dependencies():
        if get_top_directory(script) != get_top_directory(target):
            graph[get_top_directory(script)].add(get_top_directory(target))
    # static_order raises CycleError, which lists the directories of the cycle.
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("agents") < order.index(".")
