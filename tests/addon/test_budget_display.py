"""The addon's budget notation and the HUD's means, against their Python counterparts."""

import json
import subprocess

import pytest

from godot_safe_rl.constraints.budget import Budget

VALID_LIMITS = [
    5,
    "at most 1% of steps",
    "at least 2.5",
    " At  Least 80 % of Steps",
    "at least 95% of episodes",
]
INVALID_LIMITS = ["at least", "at least -1", "at least 5%", "at least 101% of steps", "at least at most 5"]
SCRIPT = """extends SceneTree
const Format := preload("res://addons/safe_rl/costs/budget_format.gd")
const Means := preload("res://addons/safe_rl/hud/cost_means.gd")
func _init():
    var means := Means.new()
    var results := {"early_mean": means.get_mean(&"lava", "per_episode")}
    for amount: float in [0.0, 2.0, 4.0, 0.0]:
        means.add_step({&"lava": amount})
    for amount: float in [6.0, 0.0, 0.0]:
        means.add_episode({&"lava": amount, &"speed": 1.0})
    results["means"] = [
        means.get_mean(&"lava", "per_episode"),
        means.get_mean(&"lava", "share_of_steps"),
        means.get_mean(&"lava", "share_of_episodes"),
        means.get_mean(&"cost", "per_episode"),
    ]
    results["statuses"] = %s.map(Format.parse_budget)
    var statuses: Array = results["statuses"].filter(func(status): return not status.is_empty())
    results["texts"] = statuses.map(Format.format_budget)
    results["violations"] = statuses.map(Format.is_violated.bind(0.9))
    print(JSON.stringify(results))
    quit()
"""


@pytest.fixture(scope="module")
def results(engine, project, tmp_path_factory):
    path = tmp_path_factory.mktemp("script") / "budgets.gd"
    path.write_text(SCRIPT % json.dumps(VALID_LIMITS + INVALID_LIMITS))
    command = [engine, "--headless", "--path", project, "--script", path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert "ERROR" not in result.stderr
    return json.loads(result.stdout.splitlines()[-1])


def test_budget_format_matches_python(results):
    budgets = [Budget.parse("lava", limit) for limit in VALID_LIMITS]
    assert results["statuses"] == [budget.to_status() for budget in budgets] + [{}] * len(INVALID_LIMITS)
    assert results["texts"] == [budget.format_limit() for budget in budgets]
    assert results["violations"] == [budget.compute_load(0.9) > 1 for budget in budgets]


def test_cost_means_follow_each_unit(results):
    assert results["early_mean"] is None
    assert results["means"] == pytest.approx([2, 0.5, 1 / 3, 3])
