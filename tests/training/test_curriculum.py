"""`--parameter` and `--game-arg` on the real engine."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

from godot_safe_rl import UsageError
from godot_safe_rl.algorithms.learner import Progress
from godot_safe_rl.audit.parameter_ranges import summarise_parameters
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.curriculum import Curriculum
from support.cli import run_cli


def create_curriculum(games, options, run):
    return Curriculum(games, Settings(Algorithm.AUTO, None, 0, parameter=tuple(options)), run)


def make_learner(step_count, episode_count=0, reward=None, total_steps=1000):
    return SimpleNamespace(
        step_count=step_count,
        constraints=SimpleNamespace(episode_count=episode_count, episode_reward=reward),
        get_progress=lambda: Progress(total_steps, "learning"),
        postpone_convergence=lambda: None,
    )


def test_parameter_is_constant_within_episode_and_reported_at_its_end(launch_case):
    games = launch_case("parameters", agents=4).games
    assert (games.reset() == -1).all()
    games.set_parameter_ranges({"wind": (2, 3)})
    obs, values = games.reset(), set()
    for _ in range(12):
        step = games.step(np.zeros((4, 1)))
        for agent in np.flatnonzero(step.dones):
            assert obs[agent, 0] == obs[agent, 1]
            assert step.extras[agent]["episode_parameters"] == {"wind": pytest.approx(obs[agent, 0])}
            values.add(obs[agent, 0])
        obs = step.obs
    assert len(values) >= 16
    assert 2 <= min(values) < max(values) <= 3


def test_curriculum_advances_by_condition_and_resumes_its_stage(launch_case, tmp_path):
    games, run = launch_case("parameters").games, RunDirectory(tmp_path)
    options = ["wind=1 until step 100, then 2 until reward 5, then 3 until reward 9, then 4 then 5"]
    with pytest.raises(UsageError, match=r"It reads: wind\. Did you mean 'wind'"):
        create_curriculum(games, ["wnid=1"], run)
    curriculum, winds = create_curriculum(games, options, run), []
    # The reward of 8 with too few new episodes still describes the previous stage.
    for learner_state in [(99,), (100,), (110, 50, 8), (120, 60, 4), (130, 70, 8)]:
        curriculum.update_stages(make_learner(*learner_state))
        winds.append(games.reset()[0, 0])
    assert winds == [1, 2, 2, 2, 3]
    curriculum = create_curriculum(games, options, run)
    games.relaunch(1)
    assert games.reset()[0, 0] == 3
    with pytest.warns(UserWarning, match="Stage 3 of the parameter 'wind' did not meet"):
        curriculum.update_stages(make_learner(500))
    assert games.reset()[0, 0] == 5

    # An open-ended learner's expected end moves away for as long as the stages last.
    run.save_stage_indices({})
    curriculum = create_curriculum(games, ["wind=1 then 2"], run)
    curriculum.update_stages(make_learner(50_000, total_steps=250_000))
    assert games.reset()[0, 0] == 2


@pytest.mark.slow
def test_train_with_stages_audits_last_stage_and_reports_cost_by_range(project, tmp_path):
    run = tmp_path / "run"
    options = "--game-arg=--case=parameters", "--parameter=wind=50 then 2 to 6", "--set=gamma=0.5"
    sizes = "--steps=12000", "--agents=16", "--processes=1", "--episodes=400", "--seed=0"
    trained = run_cli("train", project, "--algo=ppo", "--budget=9", *options, *sizes, f"--out={run}")
    assert trained.returncode == 0, trained.stderr
    assert "The verdict is on all ranges together" in trained.stdout
    run_directory = RunDirectory(run)
    assert run_directory.load_record().hyperparameters["gamma"] == 0.5
    report = json.loads(run_cli("evaluate", run, "--json", "--episodes=400").stdout)
    assert report["costs"]["drift"]["mean"] == pytest.approx(4, abs=0.2)
    ranges = summarise_parameters(run_directory.load_evidence().audits, [Budget("drift", 9)])
    assert [item.costs["drift"] for item in ranges] == pytest.approx([2.5, 3.5, 4.5, 5.5], abs=0.1)
    assert sum(item.episode_count for item in ranges) == report["episodes"]
