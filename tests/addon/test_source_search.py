"""The search that decides whether a game's timers need tracking, in a project and in its pack."""

import shutil
import subprocess

import pytest

from godot_safe_rl.engine.bundled import ADDON_SOURCE
from support.plugin_games import EXPORT_PRESET

MAIN_SCRIPT = """extends Node
const Search := preload("res://safe_rl/agents/source_search.gd")
func _ready():
    print(Array(OS.get_cmdline_user_args()).map(Search.may_contain_call))
    await get_tree().physics_frame
    get_tree().quit()
"""
MAIN_SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://main.gd" id="1"]
[sub_resource type="GDScript" id="2"]
script/source = "extends Node
func start(): create_tween()"
[node name="Main" type="Node"]
script = ExtResource("1")
[node name="Child" type="Node" parent="."]
script = SubResource("2")
"""
CALLS = ["await get_tree().physics_frame", "create_tween", "create_timer", "get_file_as_bytes"]


@pytest.mark.slow
def test_search_finds_only_game_calls_in_project_and_pack(engine, tmp_path):
    project, pack = tmp_path / "project", tmp_path / "game.pck"
    (project / "safe_rl" / "agents").mkdir(parents=True)
    shutil.copy(ADDON_SOURCE / "agents" / "source_search.gd", project / "safe_rl" / "agents")
    (project / "project.godot").write_text('[application]\nrun/main_scene="res://main.tscn"\n')
    (project / "main.gd").write_text(MAIN_SCRIPT)
    (project / "main.tscn").write_text(MAIN_SCENE)
    (project / "export_presets.cfg").write_text(EXPORT_PRESET)
    subprocess.run([engine, "--headless", "--path", project, "--export-pack", "all", pack], check=True)
    for source in (["--path", project], ["--main-pack", pack]):
        command = [engine, "--headless", *source, "--", *CALLS]
        output = subprocess.check_output(command, cwd=tmp_path, text=True, timeout=60)
        assert "[true, true, false, false]" in output
