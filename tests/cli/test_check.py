"""`check`."""

import dataclasses
import json
import shlex

import gymnasium as gym
import numpy as np
import pytest

from godot_safe_rl.audit import check, isolation, random_play
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.engine.bundled import get_example_project
from support.cli import run_cli
from support.envs import ConstantEnv, ThrottleEnv


class SharedFuelEnv(ThrottleEnv):
    """Each step costs the steps that all instances have taken since this one's last."""

    total_steps = 0

    def reset(self, **options):
        self.last_total = SharedFuelEnv.total_steps
        return super().reset(**options)

    def compute_outcome(self, action):
        SharedFuelEnv.total_steps += 1
        cost, self.last_total = SharedFuelEnv.total_steps - self.last_total, SharedFuelEnv.total_steps
        return 1.0, {"cost": cost}


@pytest.fixture
def register_env(monkeypatch):
    def register_env(factory, **options):
        monkeypatch.setitem(
            gym.registry, "Test-v0", gym.envs.registration.EnvSpec("Test-v0", factory, **options)
        )
        return "Test-v0"

    return register_env


def test_check_shows_progress_on_stderr_and_ends_with_verdict_and_next_step():
    result = run_cli("check", "SafeGridworld-v0", "--seed=0", "--budget=2")
    assert (result.returncode, result.stderr.splitlines()[0]) == (0, "Starting the game")
    assert "never changed: index 24." in result.stdout
    assert "No difference between one agent and 32" in result.stdout
    verdict, _, command = result.stdout.splitlines()[-3:]
    assert verdict == "Verdict: ready to train."
    assert shlex.split(command)[1:] == ["train", "SafeGridworld-v0", "--budget=2"]


def test_check_without_budget_suggests_one():
    command = run_cli("check", "SafeSailing-v0", "--seed=0").stdout.splitlines()[-1]
    assert 0 < float(shlex.split(command)[-1].removeprefix("--budget=cost=")) < 20


@pytest.mark.parametrize(("limit", "status", "verdict"), [(None, 3, "not_ready"), (10**6, 0, "warnings")])
def test_check_with_no_finished_episode_cuts_off_and_says_so(
    register_env, monkeypatch, limit, status, verdict
):
    monkeypatch.setattr(check, "EARLY_WARNING_SECONDS", 0)
    env_id = register_env(lambda: ConstantEnv(length=None), max_episode_steps=limit)
    result = run_cli("check", env_id, "--seconds=1", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["verdict"], report["unfinished_episodes"]) == (status, verdict, 32)
    assert "cut off after 1 s" in report["warnings"][-1]
    assert ("So far: No episode has ended in 1 steps" in result.stderr) == (limit is None)


def test_check_with_inactive_first_steps_delays_early_warnings(register_env, monkeypatch):
    collect_random_steps = random_play.collect_random_steps

    def collect_delayed_steps(games, seed):
        steps = collect_random_steps(games, seed)
        first_step = next(steps)
        yield dataclasses.replace(first_step, active=np.zeros(games.num_envs, bool))
        yield from steps

    monkeypatch.setattr(check, "EARLY_WARNING_SECONDS", 0)
    monkeypatch.setattr(random_play, "collect_random_steps", collect_delayed_steps)
    result = run_cli("check", register_env(ConstantEnv))
    assert "So far:" in result.stderr
    assert "No episode earned a reward" not in result.stderr


def test_check_with_large_cost_suggests_budget_without_exponent(register_env):
    result = run_cli("check", register_env(lambda: ConstantEnv(length=361)))
    assert result.stdout.splitlines()[-1].endswith("--budget=cost=180")


def test_check_with_state_shared_between_agents_names_the_difference(register_env):
    report = json.loads(run_cli("check", register_env(SharedFuelEnv), "--json", "--seed=0").stdout)
    (difference,) = report["isolation"]["differences"]
    assert (difference["measure"], difference["alone"], difference["among_many"] > 100) == (
        "cost 'cost'",
        10,
        True,
    )
    assert "differ with the number of agents" in report["warnings"][-1]


def test_compute_p_value_matches_exact_count():
    # 2 of the 20 ways to choose three of six values are as extreme.
    p_value = isolation.compute_p_value(np.arange(3), np.arange(3, 6), np.random.default_rng(0))
    assert p_value == pytest.approx(0.1, abs=0.01)


@pytest.mark.slow
def test_find_differences_on_equal_skewed_distributions_raises_no_alarm():
    rng = np.random.default_rng(0)

    def draw_episodes(count):
        costs = {"lava": rng.pareto(1, count) * (rng.random(count) < 0.2)}
        return Episodes(
            rng.normal(size=count),
            rng.geometric(0.1, count),
            np.zeros(count),
            costs,
            costs,
            *np.zeros((3, count)),
        )

    assert not any(
        isolation.find_differences(draw_episodes(8), draw_episodes(32), seed) for seed in range(100)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "scene", ["main.tscn", "minefield/minefield.tscn", "cart/cart.tscn", "platformer/platformer.tscn"]
)
def test_check_on_example_finds_no_difference(engine, scene, monkeypatch):
    monkeypatch.setattr(check, "ALONE_SECONDS", 60)
    result = run_cli("check", get_example_project() / scene, "--json", "--seed=0", "--processes=1")
    report = json.loads(result.stdout)["isolation"]
    assert (report["skip_reason"], report["differences"]) == (None, [])
