"""The engine's version against the project's `config/features`."""

import pytest

from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.errors import UsageError
from support.fake_engine import append_text, create_fake_engine


def set_saved_version(project, version):
    append_text(project / "project.godot", f'config/features=PackedStringArray("{version}", "Mobile")')


@pytest.fixture
def installed_engines(no_installed_engine, tmp_path):
    commands = {"4.8": "godot", "4.5": "godot4", "4.7": "godot-mono"}
    return {version: create_fake_engine(tmp_path / name, version) for version, name in commands.items()}


def test_prepare_command_with_newer_project_names_both_versions_and_imports_nothing(engine, bare_project):
    set_saved_version(bare_project, "4.99")
    with pytest.raises(UsageError, match=r"saved by Godot 4\.99, but .* is Godot 4\.\d+\. "):
        prepare_command(bare_project, None)
    assert not (bare_project / ".godot").exists()


@pytest.mark.linux
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("version", ["4.5", "4.7", "4.8"])
def test_prepare_command_with_saved_version_installed_selects_it(bare_project, installed_engines, version):
    set_saved_version(bare_project, version)
    assert prepare_command(bare_project, None).arguments[0] == str(installed_engines[version])


@pytest.mark.linux
@pytest.mark.parametrize(
    ("version", "expected", "advice"),
    [("4.6", "4.7", "Give the path of Godot 4.6"), ("4.2", "4.5", "needs Godot 4.5 or newer")],
)
def test_prepare_command_without_saved_version_selects_nearest_newer_and_warns(
    bare_project, installed_engines, version, expected, advice
):
    set_saved_version(bare_project, version)
    with pytest.warns(UserWarning, match=f"saved by Godot {version}, but .* is Godot {expected}.*{advice}"):
        assert prepare_command(bare_project, None).arguments[0] == str(installed_engines[expected])
