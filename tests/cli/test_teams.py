"""Several policies in one run, and self-play, on the duel example."""

import json
import shutil
import signal
import subprocess

import pytest

from godot_safe_rl import LagrangianPPO, MultiPolicyGame, UsageError
from godot_safe_rl.audit.replay import Replay
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.run_audit import find_stored_verdict
from godot_safe_rl.training.teams.lineup import LineupKey
from godot_safe_rl.training.teams.team_source import bind_stored_lineups
from support.cli import CLI_COMMAND, run_cli
from support.runs import read_scalars, wait_for_progress

pytestmark = pytest.mark.slow

DUEL = get_example_project() / "duel" / "duel.tscn"
HARE_AND_TORTOISE = DUEL.with_name("hare_and_tortoise.tscn")
SHORT_OPTIONS = "--algo=ppo-lagrangian", "--agents=16", "--processes=1", "--episodes=8", "--seed=0"


def train(scene, path, *options):
    result = run_cli("train", scene, *SHORT_OPTIONS, "--steps=2048", "--out", path, *options)
    assert result.returncode < 2, result.stderr
    return RunDirectory(path)


def find_verdict(run):
    return find_stored_verdict(run, run.load_record(), run.load_policy())


@pytest.fixture(scope="module", autouse=True)
def audit_in_one_process():
    """These tests run many short audits, whose time is mostly that of launching the engine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("godot_safe_rl.audit.target._PROCESS_COUNT", 1)
        patch.setattr("godot_safe_rl.backends.launch.MAX_DEFAULT_PROCESSES", 1)
        yield


@pytest.fixture(scope="module")
def trained_path(engine, tmp_path_factory):
    return train(HARE_AND_TORTOISE, tmp_path_factory.mktemp("run"), "--budget=tortoise/lava=33").path


@pytest.fixture
def run(trained_path, tmp_path):
    return RunDirectory(shutil.copytree(trained_path, tmp_path / "run"))


def test_train_gives_each_policy_its_own_spaces_budget_curves_and_audit(run):
    children = run.list_policies()
    policies = {name: child.load_policy() for name, child in children.items()}
    assert {name: (p.budgets, p.interface.is_discrete) for name, p in policies.items()} == {
        "hare": ({"lava": 15}, False),
        "tortoise": ({"lava": 33}, True),
    }
    for name, partner_name in [("hare", "tortoise"), ("tortoise", "hare")]:
        assert "constraint/lambda" in read_scalars(children[name].tensorboard_path)
        verdict = find_verdict(children[name])
        assert not verdict.is_stale
        assert verdict.audits[-1].sample.game.partners == (
            (partner_name, policies[partner_name].compute_digest()),
        )


def test_changed_partner_invalidates_audit_until_evaluate(run):
    hare, tortoise = run.list_policies().values()
    policy = tortoise.load_policy()
    tortoise.save_policy(
        policy.model_copy(update={"activation": "tanh" if policy.activation == "relu" else "relu"})
    )
    assert find_verdict(hare).is_stale
    result = run_cli("evaluate", run.path, "--policy-name=hare", "--episodes=6", "--json", "--in-game")
    assert json.loads(result.stdout)["episodes"] == 6, result.stderr
    assert not find_verdict(hare).is_stale
    shutil.rmtree(tortoise.path)
    result = run_cli("evaluate", run.path, "--policy-name=hare")
    assert (result.returncode, "trained with the policy 'tortoise'" in result.stderr) == (2, True)


@pytest.mark.linux
def test_self_play_of_two_policies_saves_on_signal_and_resumes(engine, spawn_process, tmp_path):
    run = RunDirectory(tmp_path / "run")
    arguments = HARE_AND_TORTOISE, *SHORT_OPTIONS, "--self-play", "--steps=1000000", "--out", run.path
    trainer = spawn_process(*CLI_COMMAND, "train", *arguments, stderr=subprocess.PIPE, text=True)
    wait_for_progress(run.get_policy("tortoise").path)
    trainer.send_signal(signal.SIGINT)
    assert "train --resume" in trainer.communicate(timeout=60)[1]
    assert trainer.returncode == 128 + signal.SIGINT
    steps = max(child.load_policy().steps for child in run.list_policies().values()) + 1000
    result = run_cli("train", "--resume", run.path, f"--steps={steps}", "--processes=1")
    assert (result.returncode < 2, result.stdout.count("Resuming at step")) == (True, 2), result.stderr
    for child in run.list_policies().values():
        assert list(child.load_final_evaluation().opponents)[:2] == ["final", "snapshot 0"]
        assert not find_verdict(child).is_stale


def test_self_play_of_one_policy_audits_each_opponent_and_replays(engine, tmp_path):
    run = train(DUEL, tmp_path, "--self-play")
    evaluation, policy = run.load_final_evaluation(), run.load_policy()
    assert not run.list_policies()
    assert {"self_play/rating", "self_play/win_rate"} <= set(read_scalars(run.tensorboard_path))
    assert {item.episodes for item in evaluation.opponents.values()} == {8}
    assert find_verdict(run).evaluation.costs == evaluation.costs
    # A barely trained policy stands still, so it needs noise to reach the lava.
    policy = policy.model_copy(update={"action_mode": "sampled", "std": [3.0, 3.0]})
    run.save_policy(policy)
    assert "snapshot 0" in run_cli("evaluate", run.path, "--episodes=16", "--seed=0").stdout
    sources = bind_stored_lineups(GameSource.from_run(run, None, None), run, policy)
    assert len(sources) == len(evaluation.opponents) > 1
    replay = Replay.find_worst(find_verdict(run).audits, None)
    with sources[LineupKey.from_audit(replay.audit)].launch_headless(
        replay.agent_count, replay.seed, 1
    ) as games:
        assert replay.replay_episode(games, policy) == replay.cost > 0


def test_check_covers_each_policy(engine):
    result = run_cli(
        "check", HARE_AND_TORTOISE, "--json", "--episodes=4", "--processes=1", "--budget=hare/lava=3"
    )
    policies = json.loads(result.stdout)["policies"]
    assert {name: item["costs"]["lava"]["budget"] for name, item in policies.items()} == {
        "hare": 3,
        "tortoise": 40,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["SafeSailing-v0", "--self-play"], "--self-play needs a Godot game"),
        ([DUEL, "--self-play", "--algo=auto", "--preset=careful: lava=1"], "cannot be trained with --preset"),
        ([HARE_AND_TORTOISE, "--budget=hair/lava=1"], "There is a budget for 'hair/lava'"),
        ([HARE_AND_TORTOISE, "--self-play", "--agents=2"], "no match left for"),
    ],
)
def test_train_with_invalid_team_options_fails_and_leaves_no_run(engine, tmp_path, arguments, message):
    result = run_cli("train", *SHORT_OPTIONS, *arguments, "--out", tmp_path / "run")
    assert (result.returncode, message in result.stderr) == (2, True), result.stderr
    assert not (tmp_path / "run").exists()


def test_multi_policy_game_trains_each_model_under_its_own_budget(engine):
    with MultiPolicyGame(HARE_AND_TORTOISE, agents=16, processes=1, seed=0) as game:
        models = {name: LagrangianPPO("MlpPolicy", env, n_steps=64) for name, env in game.envs.items()}
        game.learn(models, 1024)
        assert [model.num_timesteps for model in models.values()] == [1024, 1024]
        assert [model.constraints.budgets[0].limit for model in models.values()] == [15, 40]
        models["hare"].learn(512)
        with pytest.raises(UsageError, match="Did you mean 'hare'"):
            game.learn({"hair": models["hare"]}, 1)
