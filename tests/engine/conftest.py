import pytest

from godot_safe_rl.engine import debian, discovery


@pytest.fixture
def no_installed_engine(monkeypatch, tmp_path):
    monkeypatch.delenv("GODOT", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(discovery, "_INSTALL_PATTERNS", ())
    monkeypatch.setattr(debian, "is_available", lambda: False)


@pytest.fixture
def bare_project(tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "project.godot").write_text(
        'config_version=5\n[application]\nrun/main_scene="res://menu.tscn"\n'
    )
    (project / "menu.tscn").write_text('[gd_scene format=3]\n[node name="Menu" type="Control"]\n')
    return project
