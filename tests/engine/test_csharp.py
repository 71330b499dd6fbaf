"""C# projects. Shell scripts stand in for the .NET engine and for `dotnet`."""

import os
import time

import pytest

from godot_safe_rl.engine.csharp import find_used_script
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.errors import GameError, UsageError
from support.fake_engine import append_text, create_fake_engine, create_shell_script

ASSEMBLY = ".godot/mono/temp/bin/Debug/Game.dll"


@pytest.fixture
def csharp_project(bare_project):
    append_text(bare_project / "project.godot", '[dotnet]\nproject/assembly_name="Game"\n')
    (bare_project / "Game.csproj").touch()
    (bare_project / "Lava.cs").touch()
    (bare_project / "lava.tscn").write_text('[ext_resource type="Script" path="res://Lava.cs" id="1"]')
    (bare_project / ASSEMBLY).parent.mkdir(parents=True)
    return bare_project


@pytest.fixture
def dotnet_engine(no_installed_engine, tmp_path, monkeypatch):
    monkeypatch.delenv("DOTNET_ROOT", raising=False)
    create_fake_engine(tmp_path / "godot", "4.6.3")
    return create_fake_engine(tmp_path / "godot-mono", "4.6.3.stable.mono")


@pytest.mark.parametrize(
    ("referrer", "text", "is_used"),
    [
        ("level.tscn", 'path="res://Lava.cs"', True),
        ("project.godot", 'Lava="*uid://lava1"', True),
        ("level.gd", 'preload("Lava.cs")', True),
        ("level.gd", "add_child(Lava.new())", True),
        ("level.gd", 'load("res://Lava.csv"); load("HotLava.cs"); load("uid://lava12"); $Lava.hide()', False),
        ("addons/godot_rl_agents/wrapper.gd", 'load("res://Lava.cs")', False),
    ],
)
def test_find_used_script_follows_each_kind_of_reference(bare_project, referrer, text, is_used):
    (bare_project / "Lava.cs").write_text("[GlobalClass]\npublic partial class Lava : Node {}")
    (bare_project / "Lava.cs.uid").write_text("uid://lava1\n")
    (bare_project / referrer).parent.mkdir(parents=True, exist_ok=True)
    append_text(bare_project / referrer, text)
    assert find_used_script(bare_project) == ("res://Lava.cs" if is_used else None)


def test_find_used_script_with_only_plugin_onnx_scripts_returns_none(csharp_project):
    (plugin := csharp_project / "addons" / "godot_rl_agents").mkdir(parents=True)
    (csharp_project / "Lava.cs").rename(plugin / "Lava.cs")
    assert find_used_script(csharp_project) is None


def test_prepare_command_with_plain_engine_names_the_script(engine, csharp_project):
    with pytest.raises(UsageError, match=r"res://Lava.cs.*not a \.NET build"):
        prepare_command(csharp_project, None)


@pytest.mark.linux
def test_prepare_command_selects_dotnet_engine_and_builds_once_per_change(
    csharp_project, dotnet_engine, tmp_path
):
    # Like an incremental build with nothing to compile, it leaves an existing assembly's mtime as it is.
    create_shell_script(tmp_path / "dotnet", f'echo "$1 $2" >> ../calls; : >> {ASSEMBLY}')
    for expected_count in (1, 2):
        time.sleep(0.02)
        (csharp_project / "Lava.cs").touch()
        for _ in range(2):
            assert prepare_command(csharp_project, None).arguments[0] == str(dotnet_engine)
        calls = (tmp_path / "calls").read_text().splitlines()
        assert calls == [f"build {csharp_project / 'Game.csproj'}"] * expected_count


@pytest.mark.linux
def test_prepare_command_with_compile_error_reports_it_once(csharp_project, dotnet_engine, tmp_path):
    line = "Lava.cs(3,9): error CS1002: ; expected"
    create_shell_script(tmp_path / "dotnet", f"echo '{line}'; echo Build FAILED.; echo '{line}'; exit 1")
    with pytest.raises(GameError) as error:
        prepare_command(csharp_project, None)
    assert str(error.value).splitlines()[1:] == [f"  {line}"]


@pytest.mark.linux
def test_prepare_command_without_sdk_accepts_only_current_assembly(csharp_project, dotnet_engine):
    (csharp_project / ASSEMBLY).touch()
    prepare_command(csharp_project, None)
    os.utime(csharp_project / ASSEMBLY, (0, 0))
    with pytest.raises(UsageError, match=r"older than its sources.*Install the \.NET SDK"):
        prepare_command(csharp_project, None)


@pytest.mark.linux
def test_prepare_command_without_project_file_names_it(csharp_project, dotnet_engine):
    (csharp_project / "Game.csproj").unlink()
    with pytest.raises(UsageError, match=r"has no Game\.csproj"):
        prepare_command(csharp_project, None)
