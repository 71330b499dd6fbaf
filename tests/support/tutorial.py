"""Builds the tutorial's project from its own tables and script."""

import re
import subprocess
from pathlib import Path

from godot_safe_rl.engine.project import prepare_command
from support.cli import run_cli

PAGE = (Path(__file__).parents[2] / "docs" / "tutorial.md").read_text(encoding="utf-8")
SCRIPT = re.search(r"```gdscript\n(.*?)```", PAGE, re.DOTALL)[1]

# The GDScript statement for each phrase in the tables.
SETTINGS = {
    r"the group `(\w+)`": r'node.add_to_group("\1", true)',
    r"\*\*Position\*\* (\d+, \d+)": r"node.position = Vector2(\1)",
    r"\*\*Cost Name\*\* `(\w+)`": r'node.cost_name = "\1"',
    r"`CircleShape2D` of radius (\d+)": r"node.shape = CircleShape2D.new(); node.shape.radius = \1",
    r"A red \*\*Modulate": "node.modulate = Color.RED",
    r"\*\*Scale\*\* (\d\.\d)": r"node.scale *= \1",
    r"\*\*Facing Group\*\* `(\w+)`": r'node.facing_group = "\1"',
    r"choose `(\w+)`, and set the number to (\d+)": r'node.budgets = {"\1": \2.0}',
    r"Drag `(\S+)` onto \*\*Arena": r'node.arena = load("res://\1")',
}
ICON = '<svg width="128" height="128"><circle cx="64" cy="64" r="64" fill="#ccc"/></svg>'


def build_project(directory):
    directory.mkdir(exist_ok=True)
    (directory / "project.godot").write_text('config_version=5\n[application]\nconfig/name="Tutorial"\n')
    (directory / "icon.svg").write_text(ICON)
    (directory / "controller.gd").write_text(SCRIPT)
    assert run_cli("init", directory).returncode == 0
    lines = ["var node", "var scenes = {}"]
    for path, node_type, settings in re.findall(r"^\| `(\S+)` \| `(\w+)` \|(.*)\|$", PAGE, re.MULTILINE):
        parts = path.split("/")
        root, ancestors, name = parts[0], parts[1:-1], parts[-1]
        node_class = 'load("res://controller.gd")' if node_type == "SafeAIController2D" else node_type
        lines.append(f'node = {node_class}.new(); node.name = "{name}"')
        if "/" in path:
            lines.append(f'scenes.{root}.get_node("./{"/".join(ancestors)}").add_child(node)')
            lines.append(f"node.owner = scenes.{root}")
        else:
            lines.append(f"scenes.{root} = node")
        statements = [
            match.expand(code) for phrase, code in SETTINGS.items() if (match := re.search(phrase, settings))
        ]
        assert bool(statements) == bool(settings.strip())
        lines += statements + ['node.texture = load("res://icon.svg")'] * (node_type == "Sprite2D")
        lines.append(f"save(scenes.{root})")
    script = directory.parent / "build.gd"
    script.write_text(
        "extends SceneTree\nfunc save(scene):\n\tvar packed = PackedScene.new(); packed.pack(scene)\n"
        '\tResourceSaver.save(packed, "res://%s.tscn" % scene.name.to_lower())\n'
        "func _initialize():\n\t"
        + "\n\t".join([*lines, "for scene in scenes.values(): scene.free()", "quit()"])
    )
    (directory / "main.tscn").write_text('[gd_scene format=3]\n[node name="Main" type="Node"]\n')
    command = prepare_command(directory / "main.tscn", None).arguments[:3]
    subprocess.run([*command, "--headless", "--script", script], check=True, timeout=60)
    return directory / "main.tscn"
