"""An exported file with several presets or policies, played with no trainer."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.engine.addon import install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from support.cli import run_cli
from support.policies import compute_python_actions, make_interface, make_random_model

PRESET_SWITCHER = """extends SceneTree
func _initialize():
    change_scene_to_file("res://main.tscn")
    await scene_changed
    for preset in ["default", "Bold é", "bold", "default"]:
        current_scene.get_node("First").budget_preset = preset
        print("preset ", preset)
        for tick in 28:
            await physics_frame
    quit()
"""


def save_constant_policy(run_directory, value, policy_name):
    """Store a policy whose first action is `value` plus a small function of the observation."""
    interface = make_interface("mixed", [("név", 2)])
    policy = convert_to_policy(make_random_model(interface), interface, {})
    policy.layers[-1].weight[0] = [weight / 1000 for weight in policy.layers[-1].weight[0]]
    policy.layers[-1].bias[0] = value
    run_directory.save_policy(policy.model_copy(update={"action_mode": "mean"}))
    run_directory.save_record(
        RunRecord(game="", settings=Settings(Algorithm.PPO, 1, 0, policy_name=policy_name))
    )
    return run_directory.load_policy()


@pytest.mark.slow
@pytest.mark.parametrize(("policy_name", "options"), [(None, []), ("shared_policy", ["--alone=1"])])
def test_shipped_game_switches_preset_and_lists_known_presets(engine, tmp_path, policy_name, options):
    game = shutil.copytree(Path(__file__).parents[1] / "shipped_game", tmp_path / "game")
    install_addon(ADDON_SOURCE, game)
    (game / "switcher.gd").write_text(PRESET_SWITCHER, encoding="utf-8")
    run = policy_run = RunDirectory(tmp_path / "run")
    if policy_name:
        save_constant_policy(run.get_policy("other"), 0.0, "other")
        policy_run = run.get_policy(policy_name)
    policies = {
        name: save_constant_policy(policy_run.get_preset(name), value, policy_name)
        for name, value in {"default": -0.5, "Bold é": 0.5}.items()
    }
    refusal = run_cli("export", run.path, "--out", game / "policy.json")
    assert (refusal.returncode, "not been audited" in refusal.stderr) == (1, True)
    assert run_cli("export", run.path, "--out", game / "policy.json", "--force").returncode == 0

    command = [*prepare_command(game, None).arguments, "--headless", "--fixed-fps", "60", *options]
    result = subprocess.run(
        [*command, "--script", "switcher.gd"], capture_output=True, encoding="utf-8", timeout=60
    )
    assert "SCRIPT ERROR" not in result.stderr
    assert 'no budget preset "bold". It has: default, Bold é' in result.stderr
    sections = [section.splitlines() for section in result.stdout.split("preset ")[1:]]
    assert [len(lines) > 5 for lines in sections] == [True, True, False, True]
    for name, *lines in sections:
        if steps := [json.loads(line) for line in lines]:
            expected = compute_python_actions(policies[name], np.array([step["obs"] for step in steps]))
            np.testing.assert_allclose([step["action"]["z"] for step in steps], expected[:, :2], atol=1e-4)
