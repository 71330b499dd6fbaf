"""From a scene with no policy to one that plays it, with the mouse in the real editor."""

import json
import math
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import tutorial
from support.editor import Editor, install_driver
from support.processes import find_free_port

pytestmark = pytest.mark.screen

# Plays the saved scene without a trainer, and prints the reward after 120 ticks.
PLAYER = """extends SceneTree
func _initialize():
    change_scene_to_file("res://main.tscn")
    await scene_changed
    for tick in 120: await physics_frame
    var controller = current_scene.get_node("Arenas/Arena/Player/Controller")
    print(JSON.stringify({"reward": controller.get_episode_reward()}))
    quit()
"""
POLICY_FILE = 'scene.get_node("SafeSync").policy_file'


def test_dock_from_scene_without_policy_trains_audits_and_assigns_policy(engine, virtual_display, tmp_path):
    game = tutorial.build_project(tmp_path / "my game").parent
    install_driver(game)
    with closing(Editor(tmp_path, has_window=True).start(engine, game)) as editor:
        editor.open_scene("res://main.tscn")
        editor.show_dock()
        editor.select_node("SafeSync")
        # Running straight through the lava costs about 300, so a short run holds this budget, and has
        # costs to show. test_docs.py trains to the tutorial's own budget.
        editor.execute_on_field("Number", "field.value = 600")
        editor.execute('dock.get_node("%Steps").value = 0.02')
        assert editor.run_button("Train").startswith("Every budget holds"), editor.get_property("Log")

        editor.press_button("ShowCosts")
        points = editor.evaluate(
            "Array(dock.cost_overlay.points_2d).map(func(point): return [point.x, point.y])"
        )
        assert points
        # The lava's radius is 64 and the player's 20, and the player moves 7 pixels in a tick.
        assert max(math.dist(point, (700, 320)) for point in points) < 64 + 20 + 7

        assert editor.evaluate(POLICY_FILE) is None
        editor.run_button("Use")
        editor.wait_for(POLICY_FILE, timeout=30)
        editor.undo()
        assert editor.evaluate(POLICY_FILE) is None
        editor.run_button("Use")
        editor.wait_for(POLICY_FILE, timeout=30)
        assert editor.evaluate(f"{POLICY_FILE}.resource_path") in (game / "main.tscn").read_text()

        # The listing after this command shows that the assignment has not made the run stale.
        editor.execute('dock.get_node("%Actions").open_url = func(url): dock.set_meta("url", url)')
        assert editor.run_button("Report").startswith("Every budget holds")
        assert "lava" in Path(editor.evaluate('dock.get_meta("url")')).read_text()

        editor.execute("""
            dock.get_node("%Replay").about_to_popup.emit()
            dock.get_node("%Replay").get_popup().index_pressed.emit(1)
        """)
        editor.wait_for("not dock.is_busy")
        assert " again." in editor.get_property("Log")

        editor.execute('scene.get_node("SafeSync").settle_ticks = 2; EditorInterface.save_scene()')
        editor.wait_for('dock.get_node("%Runs").get_selected().get_text(1) == "stale"')
        assert editor.read_summary().startswith("The game has changed")
        assert editor.run_button("Audit").startswith("Every budget holds")

    (tmp_path / "player.gd").write_text(PLAYER)
    options = "--script", tmp_path / "player.gd", "--audio-driver", "Dummy", f"--port={find_free_port()}"
    options += "--rendering-driver", "opengl3", "--resolution", "128x72"
    result = subprocess.run([engine, "--path", game, *options], capture_output=True, text=True, timeout=60)
    # An agent that stands still earns 0, and one that runs straight to its goals 2.4.
    assert json.loads(result.stdout.splitlines()[-1])["reward"] > 1, result.stderr
