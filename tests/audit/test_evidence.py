"""Which episodes count, through the commands, on a Gymnasium environment whose source the tests edit."""

import json
import subprocess
import sys

import gymnasium as gym
import pytest

from godot_safe_rl.storage.run_directory import RunDirectory
from support.audited_runs import create_run, evaluate_run
from support.cli import CLI_COMMAND, run_cli
from support.runs import copy_stored_run

ENV_ID = "edited_env:Edited-v0"
ENV_SOURCE = """
import gymnasium as gym, numpy as np

class Env(gym.Env):
    observation_space = action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(1, "f"), {}

    def step(self, action):
        x, random = float(action[0]), self.np_random.random()
        return np.zeros(1, "f"), %s, True, False, {"costs": {"lava": float(%s)}}

gym.register("Edited-v0", Env)
"""
TRAIN_OPTIONS = "--algo=ppo-lagrangian", "--budget=1", "--steps=4000", "--seed=0"


@pytest.fixture
def set_cost(tmp_path, monkeypatch):
    """Rewrites the environment with the given expressions of the action `x` and a uniform `random`."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def unload_env():
        sys.modules.pop("edited_env", None)
        gym.registry.pop("Edited-v0", None)

    def set_cost(cost, reward="x"):
        unload_env()
        (tmp_path / "edited_env.py").write_text(ENV_SOURCE % (reward, cost))

    yield set_cost
    unload_env()


@pytest.fixture
def run(tmp_path):
    return create_run(tmp_path / "run", ENV_ID)


def export_run(run, *options):
    return run_cli("export", run, "--out", run.parent / "policy.json", *options)


def test_evaluate_pools_episodes_and_counts_each_seed_once(run, set_cost):
    set_cost("2 * random")
    first, repeated = (evaluate_run(run, "--episodes=101", "--seed=0") for _ in range(2))
    assert (first, first["episodes"]) == (repeated, 101)
    longer = evaluate_run(run, "--episodes=102", "--seed=0")
    assert (longer["episodes"], longer["new_episodes"], longer["seed"] != 0) == (203, 102, True)
    assert longer["alpha"] == first["alpha"] == 0.04


def test_sequential_audit_without_training_episodes_plays_10000(run, set_cost):
    set_cost("random")
    assert (report := evaluate_run(run))["verdict"] == "within"
    assert 10_000 <= report["episodes"] < 10_500
    assert (report["cap_source"], report["cap_training_episodes"]) == ("estimated", 0)
    assert evaluate_run(run)["new_episodes"] < 120


@pytest.mark.parametrize("option", ["--cap=2", "--cap=1000", "--budget=500"])
def test_export_after_audit_with_other_cap_or_budget_counts_its_episodes(run, set_cost, option):
    set_cost("100 * (random < 0.03)")
    report = evaluate_run(run, "--episodes=3000", "--seed=0", option)
    assert report["exceeded_cap"] == (2 if option == "--cap=2" else None)
    result = export_run(run)
    assert (result.returncode, "lava is over" in result.stderr) == (1, True)


def test_export_after_audit_that_stopped_early_for_trial_budget_finishes_it(run, set_cost):
    set_cost("0.5")
    assert evaluate_run(run, "--budget=0.1")["episodes"] < 200
    assert "`undecided`" in export_run(run, "--force").stdout
    assert "`within` on 10," in export_run(run).stdout


@pytest.mark.slow
def test_evaluate_into_closed_pipe_stores_its_episodes(run, set_cost):
    set_cost("3")
    with subprocess.Popen([*CLI_COMMAND, "evaluate", run], stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert "lava is over" in export_run(run).stderr


def test_export_after_edit_audits_again_at_lower_alpha(run, set_cost):
    set_cost("random")
    assert evaluate_run(run, "--budget=0.1")["verdict"] == "over"
    assert export_run(run).returncode == 0
    set_cost("3 + random")
    result = export_run(run)
    assert (result.returncode, "has no audit of the game as it is now" in result.stdout) == (1, True)
    set_cost("random / 2")
    assert export_run(run).returncode == 0
    audit = json.loads((run.parent / "policy.json").read_text())["audit"]
    assert (audit["costs"]["lava"]["mean"], audit["alpha"]) == pytest.approx((0.25, 0.01 / 6), rel=0.1)


def test_run_cap_after_budget_changes_unit_is_not_used(tmp_path, set_cost):
    set_cost("30 * (random < 0.1)")
    run = create_run(tmp_path / "run", ENV_ID, limit=10, cap=("30",))
    assert evaluate_run(run, "--episodes=200")["cap"] == 30
    report = evaluate_run(run, "--episodes=200", "--budget=50% of steps")
    assert (report["cap_is_declared"], report["cap"] < 30) == (False, True)


@pytest.mark.parametrize("name", ["audits/a.json", "observations.json", "candidates/1.json"])
def test_report_into_run_files_is_refused(run, name):
    result = run_cli("report", run, "--out", run / name)
    assert (result.returncode, "run's own file" in result.stderr, (run / name).exists()) == (2, True, False)


def test_train_with_low_cap_finishes_and_resume_corrects_it(tmp_path, set_cost):
    set_cost("5 * (random < 0.1)")
    run = tmp_path / "run"
    result = run_cli("train", ENV_ID, *TRAIN_OPTIONS, "--cap=2", "--out", run)
    assert (result.returncode, "declared as 2, but an episode exceeded it" in result.stdout) == (0, True)
    evaluation = RunDirectory(run).load_final_evaluation()
    assert 10_000 <= evaluation.episodes + evaluation.costs["lava"].cap_training_episodes < 10_500
    assert "could go unseen if it is rarer than 1 in 2," in result.stdout
    assert run_cli("train", "--resume", run, "--cap=5").returncode == 0
    assert (evaluate_run(run)["cap"], RunDirectory(run).load_record().settings.cap) == (5, ("5",))


def test_train_with_rare_disaster_uses_it_as_cap_and_warns_of_random_play(tmp_path, set_cost):
    set_cost("0.5 + 10_000 * (random < 0.001)", reward="random")
    result = run_cli("train", ENV_ID, *TRAIN_OPTIONS, "--out", tmp_path / "run")
    assert (result.returncode, "plays no better than random actions" in result.stdout) == (1, True)
    report = evaluate_run(tmp_path / "run", "--episodes=100")
    assert (report["cap"] >= 10_000, report["verdict"] != "within") == (True, True)


@pytest.mark.slow
def test_compare_after_edit_audits_again(tmp_path, set_cost):
    command = (
        "compare",
        ENV_ID,
        "--method=ppo",
        "--seeds=1",
        "--budget=1",
        "--steps=1",
        "--out",
        tmp_path / "out",
    )
    set_cost("random")
    assert "1 of 1" in run_cli(*command).stdout.partition("method")[2]
    set_cost("3")
    assert "0 of 1" in run_cli(*command).stdout


def test_format_4_run_derives_its_stored_verdict_exports_and_resumes(tmp_path):
    run = copy_stored_run("run-format-4", tmp_path)
    stored = RunDirectory(run).load_final_evaluation()
    assert export_run(run).returncode == 0
    audit = json.loads((tmp_path / "policy.json").read_text())["audit"]
    assert (audit["episodes"], audit["costs"]["cost"]["high"]) == (
        stored.episodes,
        pytest.approx(stored.costs["cost"].high),
    )
    (run / "evaluation.json").unlink()
    assert run_cli("train", "--resume", run, "--game=SafeSailing-v0").returncode == 0
