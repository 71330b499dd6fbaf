"""Resolves a game's path to a command."""

import errno
import shutil
import time
from pathlib import Path

import pytest

from godot_safe_rl.backends.launch import ProcessLauncher
from godot_safe_rl.engine import bundled
from godot_safe_rl.engine.project import prepare_command, resolve_path
from godot_safe_rl.engine.scenes import search_sync_nodes
from godot_safe_rl.errors import GameError, UsageError
from support.fake_engine import append_text, create_fake_engine


@pytest.mark.linux
def test_prepare_command_with_app_bundle_runs_inner_executable(tmp_path):
    program = tmp_path / "Renamed.app" / "Contents" / "MacOS" / "My Game"
    program.parent.mkdir(parents=True)
    program.touch(0o755)
    assert prepare_command(tmp_path / "Renamed.app", None).arguments == (str(program),)


@pytest.mark.slow
def test_launch_with_unimported_blend_file_names_blender(engine, bare_project):
    (bare_project / "level.blend").write_bytes(b"BLENDER-v300")
    (bare_project / "menu.tscn").write_text(
        '[gd_scene format=3]\n[ext_resource type="PackedScene" path="res://level.blend" id="1"]\n'
        '[node name="Level" instance=ExtResource("1")]\n'
    )
    with pytest.raises(GameError, match=r"res://level\.blend, because it needs Blender"):
        ProcessLauncher(prepare_command(bare_project, None), [1])(0)


@pytest.mark.linux
def test_prepare_command_with_read_only_project_runs_only_if_imported(bare_project, tmp_path, monkeypatch):
    def deny_access(*_, **__):
        raise PermissionError(errno.EACCES, "Permission denied")

    engine = create_fake_engine(tmp_path / "godot", "4.6.3")
    command = prepare_command(bare_project, engine)
    # File modes do not restrict root.
    monkeypatch.setattr(Path, "mkdir", deny_access)
    assert prepare_command(bare_project, engine) == command
    shutil.rmtree(bare_project / ".godot")
    with pytest.raises(UsageError, match=r"must import .* Permission denied\. Make the project writable"):
        prepare_command(bare_project, engine)


@pytest.mark.parametrize(
    ("script", "is_sync_missing"),
    [
        ('get_tree().change_scene_to_file("res://level.tscn")', True),
        ('add_child(load("res://level.tscn").instantiate())', False),
        ("add_child(SafeSync.new())", False),
    ],
)
def test_search_sync_nodes_follows_references_but_not_scene_changes(bare_project, script, is_sync_missing):
    append_text(bare_project / "project.godot", 'run/main_scene="uid://menu"')
    (bare_project / "menu.tscn").write_text(
        '[gd_scene uid="uid://menu"]\n[ext_resource path="res://menu.gd"]'
    )
    (bare_project / "menu.gd").write_text(script)
    (bare_project / "level.tscn").write_text('[ext_resource path="res://addons/safe_rl/sync.gd"]')
    search = search_sync_nodes(bare_project, None)
    assert (search.is_sync_missing, search.scenes_with_sync) == (
        is_sync_missing,
        [bare_project / "level.tscn"],
    )


def test_format_advice_with_sync_in_launched_scene_suggests_no_other_scene(bare_project):
    for name in ("menu.tscn", "other.tscn"):
        (bare_project / name).write_text('[ext_resource path="res://addons/godot_rl_agents/sync.gd"]')
    advice = search_sync_nodes(bare_project, None).format_advice()
    assert "menu.tscn has a sync node" in advice
    assert "other.tscn" not in advice


@pytest.mark.linux
def test_prepare_command_with_slow_import_prints_notice_once(bare_project, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("godot_safe_rl.engine.project_import.NOTICE_SECONDS", 0)
    engine = create_fake_engine(tmp_path / "godot", "4.6.3")
    append_text(engine, "sleep 0.2\n")
    for _ in range(2):
        prepare_command(bare_project, engine)
    assert capsys.readouterr().err.count(f"Godot is importing {bare_project}") == 1


@pytest.mark.slow
def test_launch_with_menu_as_main_scene_names_the_scene_to_give(project, bare_project, capsys):
    shutil.copytree(project, bare_project, dirs_exist_ok=True, ignore=shutil.ignore_patterns("project.godot"))
    with pytest.raises(GameError, match=r"menu\.tscn has no SafeSync node.* as GAME: .*main\.tscn"):
        ProcessLauncher(prepare_command(bare_project, None), [1])(0)
    assert "Still waiting for the game" in capsys.readouterr().err


@pytest.mark.linux
@pytest.mark.parametrize("change", ["nothing", "rename", "deletion", "engine"])
def test_prepare_command_after_change_imports_again(bare_project, tmp_path, change):
    engines = [create_fake_engine(tmp_path / version, version) for version in ("4.5", "4.6")]
    (scene := bare_project / "levels" / "first" / "level.tscn").parent.mkdir(parents=True)
    scene.touch()
    prepare_command(bare_project, engines[0])
    (marker := bare_project / ".godot" / "safe_rl_python").unlink()
    # File times have the resolution of the kernel's tick.
    time.sleep(0.02)
    if change == "rename":
        scene.parent.rename(scene.parent.with_name("second"))
    elif change == "deletion":
        scene.unlink()
    prepare_command(bare_project, engines[change == "engine"])
    assert marker.exists() == (change != "nothing")


@pytest.mark.linux
def test_prepare_command_in_checkout_without_symlinks_runs_cached_copy(bare_project, tmp_path, monkeypatch):
    (link_stub := bare_project / "addons" / "safe_rl").parent.mkdir()
    link_stub.write_text("../../addons/safe_rl")
    monkeypatch.setattr(bundled, "_EXAMPLE_SOURCE", bare_project)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    command = prepare_command(bare_project / "menu.tscn", create_fake_engine(tmp_path / "godot", "4.6.3"))
    assert command.arguments[-2:] == (str(command.project), "res://menu.tscn")
    assert (command.project / "addons" / "safe_rl" / "sync.gd").is_file()
    assert link_stub.is_file()


@pytest.mark.parametrize("path_type", [str, Path])
def test_resolve_path_with_resource_path_uses_project_of_working_directory(
    bare_project, monkeypatch, path_type
):
    monkeypatch.chdir(bare_project.parent)
    with pytest.raises(UsageError, match=r"no project\.godot .* Give a file path"):
        resolve_path(path_type("res://menu.tscn"))
    (bare_project / "scripts").mkdir()
    monkeypatch.chdir(bare_project / "scripts")
    assert resolve_path(path_type("res://menu.tscn")) == bare_project / "menu.tscn"
    assert resolve_path(path_type("res://")) == bare_project
