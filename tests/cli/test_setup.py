"""`check`, `init`, `engine` and installing."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from godot_safe_rl.audit.check import check_game
from godot_safe_rl.version import VERSION
from support.cli import run_cli, run_cli_process

ROOT = Path(__file__).parents[2]


def test_help_in_new_process_imports_no_torch():
    result = run_cli_process("train", "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "--budget" in result.stdout
    assert "typer" in result.stderr
    assert "torch" not in result.stderr


def test_engine_command_with_godot_set_prints_path(engine):
    assert run_cli("engine").stdout == f"{engine}\n"


@pytest.mark.slow
def test_check_json_on_test_game_reports_each_cost(project):
    result = run_cli("check", project, "--json", "--seed=0", "--episodes=300")
    report = json.loads(result.stdout)
    assert (result.returncode, report["episode_steps"], report["truncated_share"]) == (0, 10, 1)
    assert report["costs"]["heat"]["violation_rate"] == pytest.approx(1 / 3, abs=0.03)
    assert report["warnings"] == ["The cost 'heat' has no budget, so training will ignore it."]
    assert (report["shortest_episode"], report["longest_episode"], report["seed_repeats"]) == (10, 10, True)
    assert sum(report["timing"].values()) == pytest.approx(1)
    assert any(
        value_range["low"][0] < value_range["high"][0] for value_range in report["observations"].values()
    )


def test_check_game_with_unseeded_game_and_constant_cost_warns_of_both(launch_case):
    warnings = check_game(launch_case("counter", limit=20, fault="unseeded").games, [], 4, seed=0).warnings
    assert [any(part in line for line in warnings) for part in ("randomize", "every step")] == [True, True]


@pytest.mark.slow
def test_init_on_checkout_without_symlinks_installs_addon(engine, tmp_path):
    game = tmp_path / "godot_project"
    shutil.copytree(ROOT / "godot_project", game, ignore=shutil.ignore_patterns(".godot", "safe_rl"))
    (game / "addons" / "safe_rl").write_text("../../addons/safe_rl")
    assert "godot-safe-rl init" in run_cli("check", game).stderr
    assert run_cli("init", game).returncode == 0
    assert "hazard" in run_cli("check", game).stdout


@pytest.mark.slow
def test_addon_zip_when_unpacked_runs_and_matches_package_version(engine, tmp_path):
    subprocess.run([sys.executable, ROOT / "tools" / "addon_zip.py", tmp_path], check=True)
    name = f"godot-safe-rl-addon-{VERSION}"
    # The editor's Import button extracts each path as it is.
    shutil.unpack_archive(tmp_path / f"{name}.zip", tmp_path / name)
    game = shutil.copytree(ROOT / "tests" / "game", tmp_path / name, dirs_exist_ok=True)
    assert (game / "addons" / "safe_rl" / "LICENSE").exists()
    assert (game / f"addons/safe_rl/setup/wheel/godot_safe_rl-{VERSION}-py3-none-any.whl").exists()
    result = run_cli("check", game)
    assert (result.returncode, "Warning" in result.stderr) == (0, False)

    script = game / "addons" / "safe_rl" / "protocol" / "env_info.gd"
    script.write_text(script.read_text().replace('VERSION := "', 'VERSION := "9.'))
    assert f"version {VERSION}, and the game's addon is 9." in run_cli("check", game).stderr


@pytest.mark.slow
def test_wheel_when_unpacked_runs_example_without_writing_to_site_directory(engine, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    site = tmp_path / "site"
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(site)
    files_before = set(site.rglob("*"))
    environment = {"PYTHONPATH": site, "PYTHONDONTWRITEBYTECODE": "1", "XDG_CACHE_HOME": tmp_path / "cache"}
    report = json.loads(run_cli_process("check", "--json", cwd=tmp_path, env=os.environ | environment).stdout)
    assert set(report["costs"]) == {"hazard", "speed"}
    assert list((tmp_path / "cache").glob("godot-safe-rl/example-*/.godot"))
    assert set(site.rglob("*")) == files_before
