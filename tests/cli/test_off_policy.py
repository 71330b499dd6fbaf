"""The off-policy learner through the commands."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from godot_safe_rl import LagrangianTD3, save_run
from godot_safe_rl.storage.checkpoint import open_checkpoint
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training import auto_algorithm, confirmation
from support.cli import run_cli
from support.processes import list_game_processes
from support.runs import FIXTURES, read_scalars

SAILING = "SafeSailing-v0", "--seed=0", "--processes=1"


def count_replay_steps(run):
    with open_checkpoint(RunDirectory(run).experience_path) as experience:
        return experience.arrays["replay.rewards"].size


def test_auto_slow_game_trains_off_policy_and_finished_run_continues(tmp_path, monkeypatch):
    monkeypatch.setattr(auto_algorithm, "_FAST_STEPS_PER_SECOND", math.inf)
    result = run_cli("train", *SAILING, "--budget=19", "--steps=4096", "--episodes=16", "--out", tmp_path)
    assert "Chose td3-lagrangian, because the game runs" in result.stdout, result.stderr
    record = RunDirectory(tmp_path).load_record()
    assert (record.settings.algo.value, record.agents, count_replay_steps(tmp_path)) == (
        "td3-lagrangian",
        64,
        4096,
    )

    assert "already has 4,096" in run_cli("train", "--resume", tmp_path, "--steps=100").stderr
    assert (tmp_path / "evaluation.json").exists()
    assert "Resuming at step 4,096" in run_cli("train", "--resume", tmp_path, "--steps=6144").stdout
    assert (count_replay_steps(tmp_path), (tmp_path / "evaluation.json").exists()) == (6144, True)
    (observation,) = RunDirectory(tmp_path).load_evidence().observations.values()
    # Each agent plays 64 steps and then 32, in episodes of 20.
    assert observation.training_episodes == 64 * (3 + 1)
    scalars = read_scalars(tmp_path / "tensorboard")
    assert (len(scalars["constraint/lambda"]), scalars["train/value_loss"][-1] > 0) == (3, True)


def test_resume_released_run_continues_optimizer_and_replay(tmp_path):
    run = shutil.copytree(FIXTURES / "td3-autograd" / "run", tmp_path / "run")
    result = run_cli("train", "--resume", run, "--steps=10240", "--processes=1")
    assert "Resuming at step 8,192" in result.stdout, result.stderr
    with open_checkpoint(RunDirectory(run).checkpoint_path) as checkpoint:
        assert checkpoint.arrays["critic_optimizer.0.step"] == checkpoint.state["updates"] > 256
    assert count_replay_steps(run) == 10240


@pytest.mark.parametrize("algo", ["td3-lagrangian", "ppo-lagrangian", "ppo-callback"])
def test_minutes_already_spent_stops_after_first_rollout_and_audits(algo, tmp_path):
    options = f"--algo={algo}", "--budget=19", "--minutes=1e-9", "--episodes=16"
    result = run_cli("train", *SAILING, *options, "--out", tmp_path)
    assert RunDirectory(tmp_path).load_final_evaluation(), result.stderr
    assert RunDirectory(tmp_path).load_policy().steps == 2048


def test_save_run_policy_matches_predict(launch_case, tmp_path):
    env = launch_case("counter", agents=2)
    model = LagrangianTD3("MlpPolicy", env, constraint_threshold=1e6, seed=0)
    save_run(model, tmp_path)
    policy, obs = RunDirectory(tmp_path).load_policy(), env.reset()
    assert (policy.action_mode, set(policy.std)) == ("mean", {0})
    np.testing.assert_allclose(
        policy.create_actor(np.random.default_rng(0))(obs), model.predict(obs)[0], atol=1e-5
    )


@pytest.mark.slow
def test_train_without_steps_continues_after_failed_audit_and_ships(tmp_path, monkeypatch):
    confirm_policy, policies = confirmation.Confirmation.confirm_policy, []

    def fail_first_audit(self, policy):
        policies.append(policy)
        assert list_game_processes() == []
        evaluation = confirm_policy(self, policy)
        if len(policies) > 1:
            return evaluation
        costs = {
            name: cost.model_copy(update={"verdict": "undecided"}) for name, cost in evaluation.costs.items()
        }
        return evaluation.model_copy(update={"costs": costs})

    monkeypatch.setattr(confirmation.Confirmation, "confirm_policy", fail_first_audit)
    scene, run = Path(__file__).parents[2] / "godot_project/platformer/platformer.tscn", tmp_path / "run"
    result = run_cli("train", scene, "--algo=td3-lagrangian", "--seed=0", "--out", run)
    assert (result.returncode, "training continues" in result.stdout) == (0, True), (
        result.stdout + result.stderr
    )
    assert policies[1].steps > policies[0].steps
    # Random play earns 1.3, and a careful scripted player 5.9.
    assert RunDirectory(run).load_final_evaluation().reward.mean > 6
    assert run_cli("export", run, "--out", tmp_path / "policy.json").returncode == 0
    assert json.loads((tmp_path / "policy.json").read_text())["steps"] == policies[-1].steps
