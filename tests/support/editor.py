"""Drives the real Godot editor, through a second editor plugin."""

import json
import shutil
import signal
import subprocess
import textwrap
from pathlib import Path

from support.processes import wait_until

_REQUEST = """@tool
extends RefCounted
func run(tree: SceneTree):
    var dock = tree.root.find_child("TensorBoardServer", true, false)
    dock = dock.owner if dock else null
    var scene = tree.edited_scene_root
    var inspector = EditorInterface.get_inspector()
{code}
    return null
"""
_DRIVER_ENTRY = '"res://addons/driver/plugin.cfg", '


def install_driver(project):
    """Enable the driver in `project`, on which `init` has run."""
    directory = project / "addons" / "driver"
    directory.mkdir()
    shutil.copy(Path(__file__).with_name("editor_driver.gd"), directory / "driver.gd")
    fields = "".join(f'{key}="driver.gd"\n' for key in ("name", "description", "author", "version", "script"))
    (directory / "plugin.cfg").write_text(f"[plugin]\n{fields}")
    settings = project / "project.godot"
    prefix = "enabled=PackedStringArray("
    settings.write_text(settings.read_text().replace(prefix, prefix + _DRIVER_ENTRY))


class Editor:
    """`directory` holds the requests, the responses and the editor's output."""

    def __init__(self, directory, *, has_window):
        self._directory, self._has_window = directory, has_window
        self._log_path = directory / "editor.log"

    def start(self, engine, project, *options):
        display_options = ["--rendering-driver", "opengl3", "--audio-driver", "Dummy", "--single-window"]
        options += tuple(display_options if self._has_window else ["--headless"])
        with self._log_path.open("w") as log:
            self.process = subprocess.Popen(
                [engine, "--editor", "--path", project, *options, "--", self._directory],
                stdout=log,
                stderr=log,
                # A desktop launcher ignores SIGINT too, and the trainer inherits that.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
            )
        return self

    def close(self):
        self.process.kill()
        self.process.wait()

    def read_log(self):
        return self._log_path.read_text(errors="replace")

    def execute(self, code, timeout=120):
        """Run GDScript statements that can use `tree`, `dock`, `scene` and `inspector`."""
        partial_path, response_path = self._directory / "request.partial", self._directory / "response.json"
        partial_path.write_text(_REQUEST.format(code=textwrap.indent(textwrap.dedent(code), "    ")))
        partial_path.rename(self._directory / "request.gd")
        wait_until(lambda: response_path.exists() or self.process.poll() is not None, timeout)
        assert response_path.exists(), self.read_log()
        response = json.loads(response_path.read_text())
        response_path.unlink()
        assert "value" in response and "SCRIPT ERROR" not in self.read_log(), self.read_log()  # noqa: PT018
        return response["value"]

    def evaluate(self, expression):
        return self.execute(f"return {expression}")

    def wait_for(self, expression, timeout=120):
        self.execute(f"while not ({expression}): await tree.process_frame", timeout)

    def open_scene(self, path):
        # The editor ignores the request while it restores its earlier scenes.
        self.execute(f"""
            while not (tree.edited_scene_root and tree.edited_scene_root.scene_file_path == "{path}"):
                EditorInterface.open_scene_from_path("{path}")
                await tree.process_frame
            await tree.process_frame
        """)

    def show_dock(self):
        if self._has_window:
            # Without a window manager, the editor's request to be maximised leaves its window smaller
            # than its contents.
            geometry = "windowmove", "%@", "0", "0", "windowsize", "%@", "100%", "100%"
            subprocess.run(["xdotool", "search", "--name", "Godot Engine", *geometry], check=True)
        self.execute("EditorPlugin.new().make_bottom_panel_item_visible(dock)")
        self.wait_for('dock.is_visible_in_tree() and not dock.get_node("%Listing").is_running()')

    def get_property(self, node_name, property_name="text"):
        return self.evaluate(f'dock.get_node("%{node_name}").{property_name}')

    def read_summary(self):
        return self.get_property("Summary", "get_parsed_text()")

    def press_button(self, name):
        """Press a button of the dock, with the mouse if there is a window."""
        button = f'dock.get_node("%{name}")'
        assert self.evaluate(f"{button}.is_visible_in_tree() and not {button}.disabled"), self.read_summary()
        if not self._has_window:
            self.execute(f"{button}.pressed.emit()")
            return
        x, y = self.execute(f"""
            {button}.pressed.connect({button}.set_meta.bind("was_pressed", true), CONNECT_ONE_SHOT)
            await tree.create_timer(0.2).timeout
            var center = {button}.get_screen_position() + {button}.size / 2
            return [int(center.x + tree.root.position.x), int(center.y + tree.root.position.y)]
        """)
        subprocess.run(["xdotool", "mousemove", str(x), str(y), "mousemove_relative", "1", "0"], check=True)
        self.wait_for(f"{button}.is_hovered()", timeout=30)
        subprocess.run(["xdotool", "click", "1"], check=True)
        self.wait_for(f'{button}.has_meta("was_pressed")', timeout=30)
        self.execute(f'{button}.remove_meta("was_pressed")')

    def run_button(self, name, timeout=240):
        """Press a button, and return the dock's summary once its command has ended."""
        self.press_button(name)
        self.wait_for("not dock.is_busy", timeout)
        return self.read_summary()

    def select_node(self, path):
        self.execute(f"""
            EditorInterface.get_selection().clear()
            EditorInterface.get_selection().add_node(scene.get_node("{path}"))
            EditorInterface.edit_node(scene.get_node("{path}"))
            for frame in 3: await tree.process_frame
        """)

    def execute_on_field(self, name, code, index=0):
        """Run `code` with `field` as the inspector's visible control number `index` that is called `name`."""
        return self.execute(
            f'var controls = inspector.find_children("{name}", "Control", true, false)\n'
            f"var field = controls.filter(func(control): return control.is_visible_in_tree())[{index}]\n"
            f"{code}"
        )

    def select_menu_item(self, name, text, index=0):
        """Select `text` in the inspector's menu or option button, and return the menu's items."""
        items = self.execute_on_field(
            name,
            "if field is MenuButton: field.about_to_popup.emit()\n"
            "return range(field.item_count).map(field.get_popup().get_item_text)",
            index,
        )
        self.execute_on_field(name, f"field.get_popup().index_pressed.emit({items.index(text)})", index)
        return items

    def undo(self):
        self.execute("""
            var manager = EditorInterface.get_editor_undo_redo()
            manager.get_history_undo_redo(manager.get_object_history_id(scene)).undo()
        """)
