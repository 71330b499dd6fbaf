"""The example that budgets specify, with almost no reward."""

import json

import pytest

from godot_safe_rl.engine.bundled import get_example_project
from support.cli import run_cli
from support.runs import read_scalars

SCENE = get_example_project() / "standoff" / "standoff.tscn"


@pytest.mark.slow
def test_standoff_short_training_learns_behaviour_from_budgets(engine, tmp_path):
    options = "--seed=0", "--steps=30000", "--episodes=128", "--budget=success=at least 40% of episodes"
    result = run_cli("train", SCENE, "--algo=td3-lagrangian", *options, "--out", tmp_path)
    assert (tmp_path / "evaluation.json").exists(), result.stdout + result.stderr
    costs = json.loads((tmp_path / "evaluation.json").read_text())["costs"]
    assert {name: (cost["direction"], cost["budget"]) for name, cost in costs.items()} == {
        "facing": ("at_least", 0.8),
        "lava": ("at_most", 0.01),
        "success": ("at_least", 0.4),
    }
    # Random play faces the player in a quarter of its steps, and escapes in a fifth of its episodes.
    assert costs["facing"]["mean"] > 0.7
    assert costs["success"]["verdict"] == "within"
    curves = read_scalars(tmp_path / "tensorboard")
    assert curves["constraint/facing/threshold"][-1] == pytest.approx(0.8)
    assert curves["constraint/facing/ep_cost_mean"][-1] > 0.7
