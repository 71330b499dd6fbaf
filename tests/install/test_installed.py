"""Installs the package outside the checkout in each supported way, and trains, audits and exports with it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from godot_safe_rl.version import VERSION
from support.python_setup import run_setup, serve_uv_release

ROOT = Path(__file__).parents[2]
CONSTRAINTS = ROOT / "constraints.txt"
PYTHON_VERSIONS = ("3.10", "3.11", "3.12", "3.13")


def run_command(*command, cwd=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | variables
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def requirements(tmp_path_factory):
    """By source, the argument that installs the package. The git URL has only the committed files."""
    directory = tmp_path_factory.mktemp("dist")
    run_command(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", directory, cwd=ROOT)
    return {"wheel": next(directory.glob("*.whl")), "git": f"git+{ROOT.as_uri()}"}


def install_with_pip(requirement, python_version, directory):
    python = directory / "bin" / "python"
    run_command(find_uv_bin(), "venv", "--seed", "--no-project", "--python", python_version, directory)
    # uv links the dependencies from its cache, where pip would unpack several GB for each environment.
    dependencies = ("--requirements", ROOT / "pyproject.toml", "--constraints", CONSTRAINTS)
    run_command(find_uv_bin(), "pip", "install", "--python", python, *dependencies)
    run_command(python, "-m", "pip", "install", "--constraint", CONSTRAINTS, requirement)


def install_with_uv_tool(requirement, python_version, directory):
    arguments = ("--python", python_version, "--constraints", CONSTRAINTS, requirement)
    locations = {"UV_TOOL_DIR": directory / "tools", "UV_TOOL_BIN_DIR": directory / "bin"}
    run_command(find_uv_bin(), "tool", "install", *arguments, **locations)


def assert_main_job_runs(command, directory):
    """Install the addon in the test game, and train with a budget that so short a run holds."""

    def run_trainer(*arguments):
        return run_command(*command, *arguments, cwd=directory)

    assert run_trainer("--version") == f"godot-safe-rl {VERSION}\n"
    shutil.copytree(ROOT / "tests" / "game", directory / "game")
    run_trainer("init", "game")
    options = ("--budget=heat=50", "--cap=heat=100", "--steps=2000", "--agents=32", "--processes=1")
    run_trainer("train", "game", *options, "--seed=0", "--out=run")
    run_trainer("export", "run", "--out=policy.json")
    evaluation = json.loads((directory / "run" / "evaluation.json").read_bytes())
    assert evaluation["costs"]["heat"]["verdict"] == "within"
    assert json.loads((directory / "policy.json").read_bytes())["layers"]


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("install", [install_with_pip, install_with_uv_tool])
@pytest.mark.parametrize("python_version", PYTHON_VERSIONS)
def test_installed_package_runs_main_job(engine, requirements, tmp_path, python_version, install, source):
    install(requirements[source], python_version, tmp_path / "environment")
    assert_main_job_runs([tmp_path / "environment" / "bin" / "godot-safe-rl"], tmp_path)


def test_setup_from_addon_zip_installs_trainer_that_runs_main_job(engine, tmp_path):
    archive = run_command(sys.executable, ROOT / "tools" / "addon_zip.py", tmp_path).strip()
    project = tmp_path / "project"
    shutil.unpack_archive(archive, project)
    (project / "project.godot").write_text("config_version=5\n")
    uv_cache = run_command(find_uv_bin(), "cache", "dir").strip()
    environment = os.environ | {"XDG_CACHE_HOME": tmp_path / "cache", "UV_CACHE_DIR": uv_cache}
    with serve_uv_release(tmp_path) as release:
        result = run_setup(engine, project, environment, **release)
    assert result["outcome"] == "succeeded"
    assert_main_job_runs(result["command"], tmp_path)
