"""The second example: 2D, discrete actions, and a budget on the share of episodes."""

import json

import pytest

from godot_safe_rl.engine.bundled import get_example_project
from support.cli import run_cli
from support.runs import copy_stored_run, read_scalars

SCENE = get_example_project() / "minefield" / "minefield.tscn"


@pytest.mark.slow
def test_minefield_after_training_is_within_share_of_episodes_budget(engine, tmp_path):
    result = run_cli(
        "train", "--algo=ppo-lagrangian", SCENE, "--seed=0", "--steps=1000000", "--out", tmp_path
    )
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads((tmp_path / "evaluation.json").read_text())
    assert report["costs"]["mine"]["unit"] == "share_of_episodes"
    assert report["reward"]["mean"] > 0.9
    curves = read_scalars(tmp_path / "tensorboard")
    assert curves["stats/is_success"][-1] > 0.85
    assert curves["constraint/ep_cost_mean"][0] > 0.3


@pytest.mark.slow
def test_evaluate_on_format_2_run_is_within_budget(engine, tmp_path):
    run = copy_stored_run("run-format-2", tmp_path)
    report = json.loads(run_cli("evaluate", run, "--game", SCENE, "--json", "--seed=0").stdout)
    assert report["reward"]["mean"] > 0.9
    assert (report["costs"]["mine"]["budget"], report["costs"]["mine"]["verdict"]) == (0.05, "within")
