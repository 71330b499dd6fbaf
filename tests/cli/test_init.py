"""`init`, and updating an installed addon."""

import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.engine.addon import enable_plugin, install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE
from support.cli import run_cli

PLUGIN_ENTRY = '"res://addons/safe_rl/plugin.cfg"'


def test_init_on_existing_project_enables_plugin_and_preserves_other_bytes(tmp_path):
    assert "no project.godot" in run_cli("init", tmp_path).stderr
    user_settings = (
        '\ufeffconfig_version=5\r\n; név\r\n[editor_plugins]\r\nenabled=PackedStringArray("a)")\r\n[x]\r\n'
    )
    (tmp_path / "project.godot").write_bytes(user_settings.encode())
    assert run_cli("init", tmp_path).returncode == 0
    template = tmp_path / "script_templates" / "SafeAIController2D" / "agent.gd"
    template.write_text("# mine")
    assert "up to date" in run_cli("init", tmp_path).stdout
    assert (tmp_path / "project.godot").read_bytes() == user_settings.replace(
        '("a', f'({PLUGIN_ENTRY}, "a'
    ).encode()
    assert template.read_text() == "# mine"
    assert (tmp_path / ".godot" / "safe_rl_python").read_text() == sys.executable


def test_install_addon_over_older_version_replaces_files_and_backs_up_edits(tmp_path):
    old_addon, project = tmp_path / "old", tmp_path / "project"
    shutil.copytree(ADDON_SOURCE, old_addon)
    for name in ("sync.gd", "args.gd", "retired.gd"):
        (old_addon / name).write_text("# old")
    project.mkdir()
    (project / "project.godot").touch()
    install_addon(old_addon, project)
    addon = project / "addons" / "safe_rl"
    (addon / "hud.gd").write_bytes((addon / "hud.gd").read_bytes().replace(b"\n", b"\r\n"))
    for name in ("args.gd", "my_node.gd"):
        (addon / name).write_text("# mine")
    with pytest.raises(UsageError, match=r"version: args\.gd\. --force"):
        install_addon(ADDON_SOURCE, project)
    assert (addon / "sync.gd").read_text() == "# old"
    assert install_addon(ADDON_SOURCE, project, force=True) == 2
    assert (addon / "sync.gd").read_bytes() == (ADDON_SOURCE / "sync.gd").read_bytes()
    assert (addon / "args.gd.bak").read_text() == (addon / "my_node.gd").read_text() == "# mine"
    assert not (addon / "retired.gd").exists()


@pytest.mark.parametrize("is_uid_installed", [True, False])
def test_init_over_older_addon_removes_moved_files_and_empty_directories(tmp_path, is_uid_installed):
    """A .uid file is either installed with its script, or generated later by the editor."""
    old_addon, project = shutil.copytree(ADDON_SOURCE, tmp_path / "old"), tmp_path / "project"
    addon = project / "addons" / "safe_rl"
    moved_scripts = "moved.gd", "obsolete/nested/moved.gd", "customised/moved.gd"
    for name in moved_scripts:
        (old_addon / name).parent.mkdir(parents=True, exist_ok=True)
        (old_addon / name).write_text("# old")
        if is_uid_installed:
            (old_addon / f"{name}.uid").write_text("uid://old")
    project.mkdir()
    (project / "project.godot").touch()
    install_addon(old_addon, project)
    for name in moved_scripts:
        (addon / f"{name}.uid").write_text("uid://old")
    (addon / "customised" / "user.gd").write_text("# mine")

    assert run_cli("init", project).returncode == 0

    installed, bundled = (
        {path.relative_to(directory).as_posix() for path in directory.rglob("*")}
        for directory in (addon, ADDON_SOURCE)
    )
    assert installed == bundled | {".installed.json", "customised", "customised/user.gd"}


LINES = [
    "[editor_plugins]",
    "[other]",
    "enabled=PackedStringArray()",
    'enabled=PackedStringArray("b", "c")',
    "; é",
    "",
]


@given(st.lists(st.sampled_from(LINES) | st.text(max_size=5), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_enable_plugin_on_any_settings_inserts_entry_once(lines, newline):
    before = newline.join(lines)
    after = enable_plugin(before)
    assert after.count(PLUGIN_ENTRY) == 1
    assert enable_plugin(after) == after
    added_length = len(after) - len(before)
    assert any(after[:index] + after[index + added_length :] == before for index in range(len(before) + 1))


def test_init_on_godot_3_project_exits_2_and_writes_nothing(tmp_path):
    (tmp_path / "project.godot").write_text("; Engine configuration file.\n\nconfig_version=4\n")
    result = run_cli("init", tmp_path)
    assert (result.returncode, "Godot 3 project" in result.stderr) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["project.godot"]


@pytest.mark.parametrize(
    "settings",
    [
        '[editor_plugins]\n  enabled=PackedStringArray("a")\n',
        '[editor_plugins]\nenabled=PackedStringArray("b")\n[editor_plugins]\nenabled=PackedStringArray("a")\n',
        '[editor_plugins]\n[x]\n [editor_plugins]\n\tenabled = PackedStringArray("a")\n [y]\nenabled=["b"]',
    ],
)
def test_enable_plugin_with_indented_or_repeated_list_extends_the_effective_one(settings):
    assert enable_plugin(settings) == settings.replace('"a"', f'{PLUGIN_ENTRY}, "a"')


@pytest.mark.linux
def test_init_with_symlinked_settings_keeps_the_link(tmp_path):
    (tmp_path / "shared.godot").touch()
    (tmp_path / "project.godot").symlink_to("shared.godot")
    assert run_cli("init", tmp_path).returncode == 0
    assert (tmp_path / "project.godot").is_symlink()
    assert PLUGIN_ENTRY in (tmp_path / "shared.godot").read_text()
