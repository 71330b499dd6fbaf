"""`train` and the commands that use its run, end to end."""

import json
import shutil

import pytest
import safetensors

from support.cli import run_cli
from support.runs import copy_stored_run, read_scalars


@pytest.fixture(scope="module")
def default_run(engine, tmp_path_factory):
    directory = tmp_path_factory.mktemp("default")
    result = run_cli("train", "--algo=ppo-lagrangian", "--seed", 0, cwd=directory)
    (run,) = (directory / "runs").iterdir()
    return run, result


@pytest.fixture(scope="module")
def short_run(engine, tmp_path_factory):
    """One rollout on SafeRLEnv, which is too few to meet its budgets."""
    run = tmp_path_factory.mktemp("short")
    return run, run_cli(
        "train",
        "--algo=ppo-lagrangian",
        "--steps=1",
        "--agents=16",
        "--episodes=32",
        "--seed=0",
        "--out",
        run,
    )


@pytest.fixture(scope="module", params=["short_run", pytest.param("default_run", marks=pytest.mark.slow)])
def safe_rl_env_run(request):
    return request.getfixturevalue(request.param)[0]


@pytest.fixture(scope="module")
def baseline_run(project, tmp_path_factory):
    run = tmp_path_factory.mktemp("small") / "a run"
    return run, run_cli(
        "train",
        "--algo=ppo-lagrangian",
        project,
        "--algo=ppo",
        "--budget=1",
        "--steps=100000",
        "--seed=0",
        "--out",
        run,
    )


@pytest.mark.slow
def test_train_with_defaults_reaches_goals_within_budgets(default_run):
    run, result = default_run
    assert result.returncode == 0, result.stdout + result.stderr
    assert all(text in result.stdout for text in ("steps/s", "of 5, λ", f"watch runs/{run.name}"))
    audit = run_cli("evaluate", run, "--json", "--seed", 1)
    report = json.loads(audit.stdout)
    assert (audit.returncode, report["episodes"] > report["new_episodes"]) == (0, True)
    # Unconstrained PPO earns about 22.
    assert report["reward"]["low"] > 17
    for name, budget in (("hazard", 5), ("speed", 1.5)):
        cost = report["costs"][name]
        assert 0 < cost["low"] < cost["mean"] < cost["high"] <= cost["budget"] == budget


@pytest.mark.slow
def test_train_with_defaults_raises_reward_lowers_violations_and_stabilises_lambda(default_run):
    curves = read_scalars(default_run[0] / "tensorboard")
    reward, violations, multipliers = (
        curves[tag] for tag in ("rollout/ep_rew_mean", "constraint/violation_rate", "constraint/speed/lambda")
    )
    assert reward[-1] > 2 * reward[0]
    # The first rollouts are those of the untrained policy.
    assert violations[-30:].mean() < violations[:3].mean() / 10
    tail = multipliers[-len(multipliers) // 5 :]
    assert 0 < tail.max() < 2 * tail.min()


@pytest.mark.slow
def test_run_directory_after_training_has_settings_versions_and_checkpoint(default_run):
    run = default_run[0]
    record = json.loads((run / "run.json").read_text())
    assert (record["format"], record["settings"]["seed"]) == (5, 0)
    assert record["versions"]["godot"].startswith("4.")
    with safetensors.safe_open(run / "checkpoint.safetensors", "numpy") as checkpoint:
        assert json.loads(checkpoint.metadata()["state"])["multipliers"]["hazard"]["value"] > 0
        assert checkpoint.get_tensor("critics.weight").shape == (2, 64)


@pytest.mark.slow
def test_evaluate_with_same_seed_repeats_and_fails_tighter_budget(engine, example_run):
    first, second = (
        run_cli("evaluate", example_run, "--json", "--seed=5", "--episodes=300", "--budget=hazard=0.1")
        for _ in range(2)
    )
    assert first.stdout == second.stdout
    assert (first.returncode, json.loads(first.stdout)["costs"]["hazard"]["verdict"]) == (1, "over")


def test_train_baseline_over_budget_exits_0(baseline_run):
    run, result = baseline_run
    assert result.returncode == 0, result.stderr
    (cost,) = json.loads((run / "evaluation.json").read_text())["costs"].values()
    assert (cost["mean"], cost["verdict"]) == (10, "over")
    assert not read_scalars(run / "tensorboard")["constraint/lambda"].any()


@pytest.mark.slow
def test_train_with_penalty_keeps_lambda_fixed(project, tmp_path):
    options = "--algo=penalty", "--penalty=3", "--budget=heat=1", "--steps=100000", "--seed=0"
    assert run_cli("train", "--algo=ppo-lagrangian", project, *options, "--out", tmp_path).returncode == 0
    assert set(read_scalars(tmp_path / "tensorboard")["constraint/lambda"]) == {3}
    report = json.loads((tmp_path / "evaluation.json").read_text())
    assert (report["reward"]["mean"], report["costs"]["heat"]["mean"]) == (10, 0)


def test_train_with_too_few_steps_exits_1(short_run):
    _, result = short_run
    assert result.returncode == 1
    assert "No policy was shown to hold" in result.stdout


def test_train_into_existing_run_exits_2_and_preserves_policy(baseline_run):
    before = (baseline_run[0] / "policy.json").read_bytes()
    result = run_cli("train", "--algo=ppo-lagrangian", "--out", baseline_run[0])
    assert result.returncode == 2
    assert "never overwritten" in result.stderr
    assert (baseline_run[0] / "policy.json").read_bytes() == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--budget=5"], "several costs (hazard, speed)"),
        (["--budget=hazzard=5"], "Did you mean 'hazard'"),
        (["--budget=hazard=-1"], "0 or more"),
        (["--algo=penalty"], "--penalty W"),
        (["--godot=/nowhere/godot"], "no Godot at"),
    ],
)
def test_train_with_invalid_option_exits_2_and_leaves_no_run(engine, tmp_path, options, cause):
    result = run_cli("train", "--algo=ppo-lagrangian", "--agents=40", *options, "--out", tmp_path / "run")
    assert (result.returncode, cause in result.stderr, "Traceback" in result.stderr) == (2, True, False)
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_evaluate_on_incompatible_game_reports_both_interfaces(safe_rl_env_run, project):
    result = run_cli("evaluate", safe_rl_env_run, "--game", project)
    assert result.returncode == 2
    assert all(text in result.stderr for text in ("obs 22", "gear 3 discrete"))


@pytest.mark.slow
def test_evaluate_with_untrusted_game_requires_game_option(baseline_run, project, tmp_path, monkeypatch):
    assert "over" in run_cli("evaluate", baseline_run[0]).stdout
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    assert "Pass --game" in run_cli("evaluate", baseline_run[0]).stderr
    assert "over" in run_cli("evaluate", baseline_run[0], "--game", project).stdout


@pytest.mark.slow
def test_train_on_script_error_exits_3(project, tmp_path):
    game = shutil.copytree(project, tmp_path / "game")
    script = game / "cases" / "corridor.gd"
    script.write_text(script.read_text().replace("1.0 / 8.0", "[1.0][_gear]"))
    result = run_cli("train", "--algo=ppo-lagrangian", game, "--budget=heat=1", "--out", tmp_path / "run")
    assert result.returncode == 3
    assert "res://cases/corridor.gd:14" in result.stderr


@pytest.mark.slow
def test_evaluate_on_format_1_run_is_within_budgets(engine, tmp_path):
    result = run_cli(
        "evaluate", copy_stored_run("run-format-1", tmp_path), "--json", "--seed=0", "--episodes=1000"
    )
    report = json.loads(result.stdout)
    assert report["reward"]["mean"] > 17
    assert all(0 < cost["mean"] < cost["budget"] for cost in report["costs"].values())
