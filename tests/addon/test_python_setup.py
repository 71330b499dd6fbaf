"""The dock's Python set-up, with the real uv offline. tests/install runs it with the real wheels."""

import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
import pytest

from godot_safe_rl.engine.bundled import ADDON_SOURCE
from godot_safe_rl.version import VERSION
from support.fake_engine import create_shell_script
from support.processes import find_free_port
from support.python_setup import run_setup, serve_uv_release

pytestmark = [pytest.mark.linux, pytest.mark.slow]
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"


def create_wheel(directory, name, version, source):
    path = directory / f"{name}-{version}-py3-none-any.whl"
    metadata_directory = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", source)
        wheel.writestr(
            f"{metadata_directory}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
        wheel.writestr(f"{metadata_directory}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        wheel.writestr(f"{metadata_directory}/RECORD", "")
    return path


class Machine:
    """A project with the addon, and a user account with nothing installed but Python."""

    def __init__(self, engine, uv_release, root):
        self._engine, self._uv_release = engine, uv_release
        self.project, self.home = root / "my játék #1", root / "home ü"
        addon = shutil.copytree(ADDON_SOURCE, self.project / "addons" / "safe_rl")
        self.wheel_directory, self.programs = addon / "setup" / "wheel", self.home / ".local" / "bin"
        for directory in (self.wheel_directory, self.programs, self.home / ".cache"):
            directory.mkdir(parents=True)
        (self.project / "project.godot").write_text("config_version=5\n")
        self.write_trainer("import torch\nLagrangianTD3 = None\nprint('trainer')")
        (root / "overrides.txt").write_text(f"torch @ {create_wheel(root, 'torch', '2.13.0', '').as_uri()}")
        (root / "bin").mkdir()
        for program in ("tar", "gzip"):
            (root / "bin" / program).symlink_to(shutil.which(program))
        # Offline, uv cannot download the version that the set-up names, so it asks for the running one.
        script = addon / "setup" / "python_setup.gd"
        script.write_text(re.sub(r'(?<=const PYTHON_VERSION := ")[\d.]+', PYTHON_VERSION, script.read_text()))
        (root / "bin" / f"python{PYTHON_VERSION}").symlink_to(Path(sys.executable).resolve())
        self.environment = {
            "HOME": self.home,
            "PATH": root / "bin",
            "UV_OFFLINE": 1,
            "UV_OVERRIDE": root / "overrides.txt",
        }

    def write_trainer(self, source):
        create_wheel(self.wheel_directory, "godot_safe_rl", VERSION, source)

    def run_setup(self, **options):
        return run_setup(self._engine, self.project, self.environment, **self._uv_release | options)

    def list_uv_files(self):
        return [path.name for path in self.home.glob(".cache/godot-safe-rl/uv-*/*")]


@pytest.fixture(scope="module")
def uv_release(tmp_path_factory):
    with serve_uv_release(tmp_path_factory.mktemp("release")) as options:
        yield options


@pytest.fixture
def machine(engine, uv_release, tmp_path):
    return Machine(engine, uv_release, tmp_path)


def test_setup_with_old_uv_downloads_once_and_installs_outside_project(machine):
    create_shell_script(machine.programs / "uv", "echo uv 0.9.30")
    files_before = set(machine.project.rglob("*"))
    result = machine.run_setup()
    assert result["outcome"] == "succeeded"
    assert result["fractions"] == sorted(result["fractions"])
    assert (result["fractions"][0], result["fractions"][-1]) == (0, 1)
    assert subprocess.check_output(result["command"], env={}, text=True) == "trainer\n"
    assert (set(machine.project.rglob("*")), machine.list_uv_files()) == (files_before, ["uv"])
    assert machine.run_setup(url=f"http://127.0.0.1:{find_free_port()}")["outcome"] == "succeeded"


@pytest.mark.parametrize("fault", ["checksum", "status", "connection"])
def test_setup_with_failed_download_names_cause_and_keeps_no_file(machine, uv_release, fault):
    options, expected = {
        "checksum": ({"sha256": "0" * 64}, f"is {uv_release['sha256']}, and not {'0' * 64}"),
        "status": ({"url": f"{uv_release['url']}.missing"}, "the HTTP status is 404"),
        "connection": ({"url": f"http://127.0.0.1:{find_free_port()}"}, "the server cannot be reached"),
    }[fault]
    assert expected in machine.run_setup(**options)["outcome"]
    assert machine.list_uv_files() == []


def test_setup_with_unimportable_trainer_reports_error_and_no_command(machine):
    assert machine.run_setup()["command"]
    machine.write_trainer("raise ImportError('DLL load failed')")
    result = machine.run_setup()
    assert result["outcome"].startswith("Testing the trainer failed.")
    assert result["outcome"].endswith("ImportError: DLL load failed")
    assert result["command"] == []


def test_setup_without_wheel_or_supported_system_fails_before_download(machine):
    assert "no build for macOS x86_64" in machine.run_setup(system="macOS x86_64")["outcome"]
    shutil.rmtree(machine.wheel_directory)
    assert "release zip" in machine.run_setup()["outcome"]
    assert machine.list_uv_files() == []


def test_cancel_setup_during_download_keeps_no_file(machine):
    assert machine.run_setup(cancel_above=0)["outcome"] == "cancelled"
    assert machine.list_uv_files() == []


def test_cancel_setup_during_command_kills_installed_uv(machine):
    source = (
        f'[ "$1" = --version ] && echo uv 1.0.0 && exit\necho $$; echo busy; exec {shutil.which("sleep")} 60'
    )
    create_shell_script(machine.programs / "uv", source)
    result = machine.run_setup(cancel_at_line="busy")
    assert (result["outcome"], result["command"], machine.list_uv_files()) == ("cancelled", [], [])
    assert not psutil.pid_exists(int(result["lines"][0]))


def test_find_command_uses_recorded_python_then_program_and_neither_in_flatpak(machine):
    def find_program():
        return machine.run_setup(system="none")["command"][:1]

    program = create_shell_script(machine.programs / "godot-safe-rl", "")
    (machine.project / ".godot").mkdir(exist_ok=True)
    (machine.project / ".godot" / "safe_rl_python").write_text(str(machine.home / "deleted"))
    assert find_program() == [str(program)]
    (machine.project / ".godot" / "safe_rl_python").write_text(sys.executable)
    assert find_program() == [sys.executable]
    machine.environment["FLATPAK_ID"] = "org.godotengine.Godot"
    assert find_program() == []
