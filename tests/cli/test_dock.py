"""The dock, the inspector and the configuration warnings, in the real editor without a window."""

import json
import re
import subprocess
import sys
import urllib.request
from contextlib import closing, contextmanager

import psutil
import pytest

from godot_safe_rl.engine.project import prepare_command
from support import tutorial
from support.editor import Editor, install_driver
from support.processes import find_free_port, has_exited, wait_until

# Starts the editor, and a trainer from it.
pytestmark = pytest.mark.slow

CODE_EDIT = "EditorInterface.get_script_editor().get_current_editor().get_base_editor()"
NODE_SETTINGS = {
    "sync": 'budgets = {"Speeed": 2.0, "contact": "5%", "distance": "1% of Episodes"}',
    "controller_3d": "",
    "speed_limit_3d": "",
    "keep_distance_3d": "",
    "contact_cost_3d": "collision_mask = 0",
    "hazard_zone_3d": "amount = 0.0",
    "tiler_3d": "",
}


@pytest.fixture(scope="module")
def game(engine, tmp_path_factory):
    """The tutorial's project."""
    game = tutorial.build_project(tmp_path_factory.mktemp("editor") / "my game").parent
    install_driver(game)
    lines = ["[gd_scene format=3]"]
    lines += [
        f'[ext_resource type="Script" path="res://addons/safe_rl/{n}.gd" id="{n}"]' for n in NODE_SETTINGS
    ]
    lines.append('[node name="Main" type="Node3D"]')
    for name, setting in NODE_SETTINGS.items():
        lines += [
            f'[node name="{name}" type="Area3D" parent="."]',
            f'script = ExtResource("{name}")',
            setting,
        ]
    (game / "misconfigured.tscn").write_text("\n".join(lines) + "\n")
    return game


@pytest.fixture(scope="module")
def editor(engine, game):
    with closing(Editor(game.parent, has_window=False).start(engine, game)) as editor:
        editor.open_scene("res://main.tscn")
        editor.show_dock()
        yield editor
        children = psutil.Process(editor.process.pid).children(recursive=True)
    # TensorBoard and any trainer must end with the editor, even a killed one.
    wait_until(lambda: all(map(has_exited, children)))


@pytest.fixture
def sync(editor):
    """Selects the SafeSync, and yields a function that reads one of its properties."""
    editor.open_scene("res://main.tscn")
    editor.select_node("SafeSync")
    yield lambda name: editor.evaluate(f'scene.get_node("SafeSync").{name}')
    editor.execute('scene.get_node("SafeSync").budgets = {"lava": 2.0}')
    editor.execute('scene.get_node("SafeSync").budget_presets = {}')
    editor.select_node(".")


def read_warnings(editor, node):
    return " ".join(editor.evaluate(f'Array(scene.get_node("{node}")._get_configuration_warnings())'))


@contextmanager
def replace_file(path, text):
    original = path.read_text()
    path.write_text(text)
    try:
        yield
    finally:
        path.write_text(original)


def find_trainer(editor):
    return next(
        child for child in psutil.Process(editor.process.pid).children() if "train" in child.cmdline()
    )


@pytest.mark.parametrize(
    ("node", "fixes"),
    [
        ("sync", ["needs get_obs()", 'Rename the budget to "speed"', '"contact" is "5%"']),
        ("speed_limit_3d", []),
        ("keep_distance_3d", ["Set Group"]),
        ("contact_cost_3d", ["Collision Mask", "child of the agent's"]),
        ("hazard_zone_3d", ["Set Amount"]),
        ("tiler_3d", ["Set Arena"]),
    ],
)
def test_configuration_warnings_for_invalid_nodes_name_the_fix(editor, node, fixes):
    editor.open_scene("res://misconfigured.tscn")
    warning = read_warnings(editor, node)
    assert all(fix in warning for fix in fixes)
    assert bool(warning) == bool(fixes)
    assert '"distance"' not in warning


def test_tiler_preview_shows_arena_to_warnings_and_is_not_saved(editor, game, sync):
    assert editor.evaluate('scene.get_node("Arenas").get_children(true).map(func(n): return n.name)') == [
        "Arena"
    ]
    assert read_warnings(editor, "SafeSync") == ""
    editor.execute('scene.get_node("SafeSync").budgets = {"Lava": 2.0, "runner/lava": 1.0}')
    assert read_warnings(editor, "SafeSync") == 'No node charges "Lava". Rename the budget to "lava".'
    editor.execute("EditorInterface.save_scene()")
    assert 'name="Arena"' not in (game / "main.tscn").read_text()


def test_budget_inspector_edits_name_number_unit_and_direction_with_undo(editor, sync):
    editor.execute_on_field("Remove", "field.pressed.emit()")
    assert sync("budgets") == {}
    assert editor.select_menu_item("AddBudget", "lava") == ["lava", "Another name"]
    editor.execute_on_field("Number", "field.value = 250.5")
    assert sync("budgets") == {"lava": 250.5}
    editor.select_menu_item("Unit", "% of episodes")
    assert sync("budgets") == {"lava": "100% of episodes"}
    editor.execute_on_field("Number", "field.value = 0.007")
    editor.select_menu_item("Direction", "at least")
    assert sync("budgets") == {"lava": "at least 0.007% of episodes"}
    editor.select_menu_item("AddBudget", "Another name")
    for name in ("lava", "", "[b]heat"):
        editor.execute_on_field("Name", f'field.text = "{name}"; field.text_submitted.emit("")', index=1)
        assert list(sync("budgets")) in (["lava", "new_cost"], ["[b]heat", "lava"])
    assert "[b]heat" in sync("budgets")
    editor.undo()
    assert "[b]heat" not in sync("budgets")


def test_preset_inspector_edits_copy_of_budgets(editor, sync):
    editor.execute_on_field("AddPreset", "field.pressed.emit()")
    for name in ("default", "reckless"):
        editor.execute_on_field("Name", f'field.text = "{name}"; field.text_submitted.emit("")', index=1)
        assert "default" not in sync("budget_presets")
    editor.execute_on_field("Number", "field.value = 40", index=1)
    assert (sync("budgets"), sync("budget_presets")) == ({"lava": 2}, {"reckless": {"lava": 40}})


def test_check_with_arena_open_names_training_scene_and_fills_controller_inspector(editor, game):
    arena_text = (game / "arena.tscn").read_text()
    editor.open_scene("res://main.tscn")
    editor.open_scene("res://arena.tscn")
    assert editor.get_property("Activity") == "Scene: main.tscn"
    assert "ready to train" in editor.run_button("Check")
    assert (game / "arena.tscn").read_text() == arena_text
    editor.select_node("Player/Controller")
    text = editor.execute_on_field("SafeInterface", "return field.text")
    assert "lava (16), goal (1)" in text
    assert "move (2 continuous)" in text


def test_check_with_unsaved_script_error_saves_script_and_opens_line(editor):
    def set_script_text(text):
        editor.execute(f"{CODE_EDIT}.select_all(); {CODE_EDIT}.insert_text_at_caret({json.dumps(text)})")

    editor.open_scene("res://main.tscn")
    editor.execute('EditorInterface.edit_script(load("res://controller.gd"))')
    script = tutorial.SCRIPT.replace("\tplayer.move_and_slide()", '\tget_node_or_null("Missing").free()')
    line = next(index for index, text in enumerate(script.splitlines()) if "Missing" in text)
    set_script_text(script)
    summary = editor.run_button("Check")
    set_script_text(tutorial.SCRIPT)
    assert re.match(r"Checking main.tscn failed\..*null", summary, re.DOTALL)
    assert editor.get_property("OpenError") == f"Open controller.gd, line {line + 1}"
    editor.press_button("OpenError")
    editor.wait_for(f"{CODE_EDIT}.get_caret_line() == {line}", timeout=20)
    editor.execute("EditorInterface.save_scene()")


def test_check_with_misspelt_facing_group_selects_lidar_in_arena_scene(editor, game):
    editor.open_scene("res://main.tscn")
    arena = (game / "arena.tscn").read_text().replace('facing_group = &"goals"', 'facing_group = &"gaols"')
    with replace_file(game / "arena.tscn", arena):
        assert 'has Facing Group "gaols"' in editor.run_button("Check")
    editor.press_button("OpenError")
    editor.wait_for("inspector.get_edited_object() is SafeLidar2D", timeout=20)
    assert editor.evaluate("inspector.get_edited_object().owner == scene")
    assert editor.evaluate("scene.scene_file_path") == "res://arena.tscn"


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for Python is a shell script.")
def test_train_when_python_lacks_package_shows_setup_error_and_no_verdict(editor, game, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -IS "$@"\n')
    python.chmod(0o755)
    with replace_file(game / ".godot" / "safe_rl_python", str(python)):
        summary = editor.run_button("Train")
    assert summary.startswith("Python is not set up correctly.")
    assert "No module named godot_safe_rl" in summary
    # The addon that `init` installs has no wheel, so the set-up fails before it downloads anything.
    editor.execute(f'dock.get_node("%PythonSetup").uv_source.url = "http://127.0.0.1:{find_free_port()}/"')
    assert re.match(r"Python could not be set up\.\n.*\.whl is missing", editor.run_button("SetUp"))


def test_train_stop_resume_and_crash_keep_run_and_show_no_verdict(editor, game):
    editor.open_scene("res://main.tscn")
    editor.execute('dock.get_node("%Steps").value = 1000')
    has_plots = 'dock.get_node("%Plots").get_child_count() or not dock.is_busy'
    editor.press_button("Train")
    editor.wait_for(has_plots)
    plots = editor.get_property("Plots", "get_children().map(func(plot): return plot.title + plot.suffix)")
    assert plots == ["reward", "lava cost, budget 2", "lava penalty λ"], editor.read_summary()
    assert "not been audited" in editor.run_button("Stop")
    assert editor.get_property("State") == "Stopped."
    assert editor.get_property("Runs", "get_selected().get_text(1)") == "unfinished"
    assert len(list(game.glob("runs/*/policy.json"))) == 1

    editor.execute('dock.get_node("%Actions").open_url = func(url): dock.set_meta("url", url)')
    editor.press_button("TensorBoard")
    editor.wait_for('dock.has_meta("url")')
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(editor.evaluate('dock.get_meta("url")') + "data/environment") as response:
        assert json.load(response)["data_location"] == str(game / "runs")

    editor.press_button("Resume")
    editor.wait_for(has_plots)
    assert "Resuming at step" in editor.get_property("Log")
    find_trainer(editor).kill()
    editor.wait_for("not dock.is_busy")
    assert editor.read_summary().startswith("Training main.tscn failed.\nThe trainer ended unexpectedly")


@pytest.mark.parametrize(
    ("node_class", "settings", "centers", "radius"),
    [
        ("SafeKeepDistance2D", 'node.group = "goals"; node.distance = 50', [[1000, 320]], 50),
        ("SafeSpeedLimit2D", "node.radius = 30", [[400, 320]], 30),
        ("SafeLidar2D", 'node.facing_group = "goals"; node.rotation = 1', [[400, 320]], 460),
    ],
)
def test_gizmo_shapes_have_centers_and_extent_of_node(editor, node_class, settings, centers, radius):
    editor.open_scene("res://arena.tscn")
    shapes = editor.execute(f"""
        var node = {node_class}.new(); {settings}
        scene.get_node("Player").add_child(node)
        var values = []
        for shape in load("res://addons/safe_rl/editor/viewport/gizmo_shapes.gd").list_shapes(node):
            var center = shape.anchor.global_position
            values.append([[center.x, center.y], Array(shape.segments).max().x])
        node.free()
        return values
    """)
    assert shapes == [[center, pytest.approx(radius)] for center in centers]


def test_example_arena_run_as_current_scene_opens_main_scene(engine):
    options = "res://safe_rl_env/SafeRLEnv.tscn", "--headless", f"--port={find_free_port()}"
    command = [*prepare_command(None, None).arguments, *options]
    # Only the main scene has the SafeSync that prints this.
    assert (
        "No trainer is listening"
        in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    )
