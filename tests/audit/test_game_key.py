import shutil

import pytest

from godot_safe_rl.audit.game_key import compute_content_digest
from godot_safe_rl.audit.wall_clock import find_clock_calls
from support.toy_audit import make_constant_policy


@pytest.fixture
def game(tmp_path):
    write_files(tmp_path / "game", {"project.godot": "", "main.gd": "extends Node"})
    return tmp_path / "game"


def write_files(directory, texts):
    for name, text in texts.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text)


def test_content_digest_ignores_location_runs_caches_and_exports(game, tmp_path):
    copy = shutil.copytree(game, tmp_path / "copy")
    outputs = ["runs/a/run.json", "runs/a/audits/1.json", ".godot/x", "main.gd.uid", "report.csv", "a.onnx"]
    write_files(copy, dict.fromkeys(outputs, "") | {"ai.json": make_constant_policy(0).model_dump_json()})
    assert compute_content_digest(copy) == compute_content_digest(game)


@pytest.mark.parametrize("name", ["main.gd", "project.godot", "levels/1.json", "report.gd", "a.glb.import"])
def test_content_digest_changes_with_any_game_file(game, name):
    digest = compute_content_digest(game)
    write_files(game, {name: "edited"})
    assert compute_content_digest(game) != digest


def test_find_clock_calls_names_scripts_outside_addon_and_comments(game):
    call = "\nvar now := Time.get_ticks_msec()"
    scripts = {"a.gd": call, "addons/safe_rl/b.gd": call, "c.gd": "# Time.get_ticks_msec()"}
    write_files(game, scripts | {"D.cs": "var t = Time.GetUnixTimeFromSystem();"})
    assert find_clock_calls(game) == [
        "Time.GetUnixTimeFromSystem at res://D.cs:1",
        "Time.get_ticks_msec at res://a.gd:2",
    ]
