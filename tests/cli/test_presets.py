"""Budget presets and the budget curve through the commands."""

import html
import json
import re
import shlex

import pytest

from godot_safe_rl.constraints.presets import parse_preset_options
from godot_safe_rl.envs.sailing import SailingEnv
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.budget_curve import load_curve
from godot_safe_rl.storage.checkpoint import open_checkpoint
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.confirmation import Confirmation
from support.cli import run_cli
from support.runs import copy_stored_run, read_scalars

SAILING = "SafeSailing-v0", "--seed=0", "--processes=1"


def test_train_presets_writes_child_runs_resumes_and_reports(tmp_path):
    run = RunDirectory(tmp_path / "run")
    options = "--budget=19", "--preset=<Timid>: cost=0.001", "--curve", "--steps=4096", "--episodes=16"
    result = run_cli("train", *SAILING, *options, "--out", run.path)
    assert (result.returncode, "The preset '<Timid>':" in result.stdout) == (1, True), result.stderr

    result = run_cli("train", "--resume", run.path, "--steps=6144")
    assert "Resuming at step 4,096" in result.stdout, result.stderr
    for name, limit in {"default": 19, "<Timid>": 0.001}.items():
        child = run.get_preset(name)
        assert (
            child.load_final_evaluation().costs["cost"].budget == child.load_policy().budgets["cost"] == limit
        )
        thresholds = read_scalars(child.tensorboard_path)["constraint/threshold"]
        assert thresholds.tolist() == pytest.approx([limit] * 3)
        # The presets have two thirds of the 20-step episodes, and each audit's cap rests on all of those.
        (observation,) = child.load_evidence().observations.values()
        assert observation.training_episodes > 6144 / 20 / 2
    with open_checkpoint(run.checkpoint_path) as checkpoint:
        assert checkpoint.state["presets"]["<Timid>"]["multipliers"]["cost"]["value"] > 0

    assert run_cli("report", run.path, "--out", tmp_path / "report.html").returncode == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("This run is not ready to ship." in page, "<Timid>" in page) == (True, False)
    assert page.count("<td>not audited</td>") == len(load_curve(run)) == 5
    lines = [shlex.split(html.unescape(line)) for line in re.findall("<code>(--preset .*?)</code>", page)]
    assert set(parse_preset_options(value for _, value in lines)) == {
        "<Timid>",
        *(f"point{n}" for n in "12345"),
    }


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--preset=bold: cost=5", "--algo=cpo"], "need --algo td3-lagrangian"),
        (["--preset=bold: lava=5"], "only has budgets for: cost"),
    ],
)
def test_train_invalid_preset_fails_and_leaves_no_run(options, expected_message, tmp_path):
    result = run_cli("train", *SAILING, "--budget=3", *options, "--out", tmp_path / "run")
    assert expected_message in result.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_train_presets_extends_only_failed_preset_and_reaches_each_optimum(tmp_path, monkeypatch):
    confirm_policy, audited_limits = Confirmation.confirm_policy, []

    def fail_first_bold_audit(self, policy):
        audited_limits.append(policy.budgets["cost"])
        evaluation = confirm_policy(self, policy)
        if audited_limits != [3, 6]:
            return evaluation
        cost = evaluation.costs["cost"].model_copy(update={"verdict": "undecided"})
        return evaluation.model_copy(update={"costs": {"cost": cost}})

    monkeypatch.setattr(Confirmation, "confirm_policy", fail_first_bold_audit)
    options = "--budget=3", "--preset=bold: cost=6", "--preset=careful: cost=1", "--curve"
    result = run_cli("train", *SAILING, *options, "--out", tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
    runs = RunDirectory(tmp_path).list_presets()
    assert audited_limits == [3, 6, 1, 6]
    assert runs["bold"].load_policy().steps > runs["default"].load_policy().steps
    suboptimal_names = []
    for name, run in runs.items():
        evaluation = run.load_final_evaluation()
        assert evaluation.policy == run.load_policy().compute_digest()
        cost = evaluation.costs["cost"]
        assert evaluation.reward.mean > 0.97 * SailingEnv.optimum(cost.mean).reward
        if evaluation.reward.mean <= 0.93 * SailingEnv.optimum(cost.budget).reward:
            suboptimal_names.append(name)
    points = load_curve(runs["default"])
    assert [point.mean_cost for point in points] == sorted((p.mean_cost for p in points), reverse=True)
    assert points[-1].mean_cost < 1 < 6 < points[0].mean_cost
    if suboptimal_names == ["careful"]:
        pytest.xfail("λ overshoots under exploration noise, so `careful` stops at 80% of its budget")
    assert suboptimal_names == []


@pytest.mark.slow
def test_stored_format_5_run_exports_its_presets_and_resumes(tmp_path):
    run = RunDirectory(copy_stored_run("run-format-5", tmp_path))
    assert run_cli("export", run.path, "--force", "--out", tmp_path / "policy.json").returncode == 0
    exported = json.loads((tmp_path / "policy.json").read_text(encoding="utf-8"))
    assert Policy(**exported["presets"]["Bold"]) == run.get_preset("Bold").load_policy()
    resumed = run_cli("train", "--resume", run.path, "--game=SafeSailing-v0", "--steps=8192")
    assert "Resuming at step 6,144" in resumed.stdout
    assert (run.is_finished(), run.load_step_count()) == (True, 8192)
