import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.audit.scene_digest import read_game_file

SCENE = """[gd_scene load_steps={load_steps} format=3]

[ext_resource type="Script" uid="uid://a" path="res://addons/safe_rl/sync.gd" id="1_a"]
{declaration}[ext_resource type="Script" path="res://agent.gd" id="3_c"]

[node name="SafeSync" type="Node"]
script = ExtResource("1_a")
{sync}
[node name="Controller" type="Node2D" parent="."]
script = ExtResource("3_c")
{controller}"""
DECLARATION = '[ext_resource type="JSON" path="res://policy.json" id="2_b"]\n'
ASSIGNMENT = 'policy_file = ExtResource("2_b")\n'


@pytest.mark.parametrize(
    ("sync", "controller", "is_same_game"),
    [(ASSIGNMENT, "", True), ("", ASSIGNMENT, False), (ASSIGNMENT + "action_repeat = 2\n", "", False)],
)
def test_read_game_file_ignores_only_policy_file_of_sync(tmp_path, sync, controller, is_same_game):
    before, after = tmp_path / "before.tscn", tmp_path / "after.tscn"
    before.write_text(SCENE.format(load_steps=3, declaration="", sync="", controller=""))
    after.write_text(SCENE.format(load_steps=4, declaration=DECLARATION, sync=sync, controller=controller))
    assert read_game_file(before) is not None
    assert (read_game_file(before) == read_game_file(after)) == is_same_game


@given(st.integers(0, 400), st.integers(0, 40), st.binary(max_size=20))
def test_read_game_file_with_corrupted_scene_only_removes_bytes(tmp_path_factory, start, length, insertion):
    scene = SCENE.format(load_steps=4, declaration=DECLARATION, sync=ASSIGNMENT, controller="").encode()
    path = tmp_path_factory.getbasetemp() / "corrupted.tscn"
    path.write_bytes(content := scene[:start] + insertion + scene[start + length :])
    remaining_bytes = iter(content)
    assert all(byte in remaining_bytes for byte in read_game_file(path) or b"")
