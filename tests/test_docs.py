"""Trains the projects that the documentation describes."""

import json
import re
from pathlib import Path

import pytest

from support import tutorial
from support.cli import run_cli

SCENE = """[gd_scene format=3]
[ext_resource type="Script" path="res://addons/safe_rl/sync.gd" id="1"]
[ext_resource type="Script" path="res://agent.gd" id="2"]
[node name="Main" type="Node3D"]
[node name="SafeSync" type="Node" parent="."]
script = ExtResource("1")
budgets = {"speeding": 2.0}
[node name="Body" type="Node3D" parent="."]
[node name="Controller" type="Node3D" parent="Body"]
script = ExtResource("2")
"""


@pytest.mark.slow
def test_documented_agent_after_training_is_within_budget(engine, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "your-game.md").read_text(encoding="utf-8")
    (tmp_path / "agent.gd").write_text(re.search(r"```gdscript\n(.*?)```", page, re.DOTALL)[1])
    (tmp_path / "main.tscn").write_text(SCENE)
    (tmp_path / "project.godot").write_text(
        'config_version=5\n[application]\nrun/main_scene="res://main.tscn"\n'
    )
    assert run_cli("init", tmp_path).returncode == 0
    result = run_cli(
        "train",
        "--algo=td3-lagrangian",
        tmp_path,
        "--seed=0",
        "--steps=30000",
        "--episodes=250",
        "--out",
        tmp_path / "run",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    # A constant action of 0.62 costs exactly the budget, and earns 10.3.
    assert json.loads((tmp_path / "run" / "evaluation.json").read_text())["reward"]["mean"] > 8


@pytest.mark.slow
def test_tutorial_project_after_training_is_within_budget(engine, tmp_path):
    assert len(tutorial.SCRIPT.splitlines()) < 30
    scene, run = tutorial.build_project(tmp_path / "game"), tmp_path / "run"
    result = run_cli("train", "--algo=ppo-lagrangian", scene, "--seed=0", "--steps=500000", "--out", run)
    assert result.returncode == 0, result.stdout + result.stderr
    # Running straight through the lava earns 20, and costs about 300.
    assert json.loads((run / "evaluation.json").read_text())["reward"]["mean"] > 15
