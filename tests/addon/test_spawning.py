"""Agents that are spawned and freed while a trainer is connected."""

from collections import defaultdict

import numpy as np
import pytest

from godot_safe_rl import GameError
from godot_safe_rl.errors import AgentLimitError, SeveralPoliciesError

SPAWNING_TICKS = 400


def play_population(games, step_count):
    """Yield steps in which each agent echoes its serial number, which the game asserts."""
    obs = games.reset()
    games.access_member([0], "start_population", args=[])
    for _ in range(step_count):
        step = games.step(obs / 1000)
        obs = step.obs
        yield step


@pytest.mark.parametrize(
    "seed", [2, 3, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 1, *range(4, 12)))]
)
def test_totals_with_random_spawning_equal_ledger(launch_case, seed):
    rng = np.random.default_rng(seed)
    options = {
        "action_repeat": rng.choice([1, 3, 8]),
        "rate": rng.choice([0.03, 0.1, 0.3]),
        "max_count": rng.integers(2, 7),
        "on_request": [0, 1, 0, 0.5][seed % 4],
        "packed": seed % 5 != 4,
    }
    games = launch_case("population", seed=seed, ticks=SPAWNING_TICKS, max_agents=24, **options).games
    totals, serial_numbers, last_steps = defaultdict(lambda: defaultdict(float)), {}, {}
    step_count = (SPAWNING_TICKS + 50) // (1 if options["on_request"] else options["action_repeat"])
    for step in play_population(games, step_count):
        for row in np.flatnonzero(step.active):
            serial_number = step.extras[row]["serial_number"]
            assert serial_numbers.setdefault(step.agent_ids[row], serial_number) == serial_number
            for name, values in {"reward": step.rewards, **step.costs}.items():
                totals[str(serial_number)][name] += values[row]
            last_steps[str(serial_number)] = bool(step.dones[row])
    assert step.agent_ids.tolist() == [0] + [-1] * 23
    (ledger,) = games.access_member([0], "get_ledger", args=[])
    # The first agent's episode is still running.
    del ledger["0"], totals["0"], last_steps["0"]
    assert len(ledger) > 5
    played = {key: account for key, account in ledger.items() if account["zone"] or key in totals}
    assert totals == played
    assert all(last_steps.values())


def test_spawning_beyond_rows_raises_with_larger_max_agents(launch_case):
    with pytest.raises(AgentLimitError, match=r"its 1 rows.*max_agents to \d") as error:
        list(play_population(launch_case("population").games, 50))
    assert int(error.value.game_argument.removeprefix("--max_agents=")) >= 2


@pytest.mark.slow
def test_spawning_unknown_policy_raises(launch_case):
    with pytest.raises(GameError, match=r'"enemy".*spawned_policies'):
        list(play_population(launch_case("population", spawned_policy="enemy", max_agents=9).games, 50))


@pytest.mark.slow
def test_handshake_waits_for_spawned_policies(launch_case):
    with pytest.raises(SeveralPoliciesError, match="'enemy'"):
        launch_case("population", spawned_policy="enemy", declares_policy=1)


@pytest.mark.slow
def test_freeing_last_agent_terminates_episode_then_raises(launch_case):
    games = launch_case("counter", fault="freed").games
    games.reset()
    steps = [games.step(np.zeros((1, 1))) for _ in range(3)]
    assert [step.costs["lava"][0] for step in steps] == [8, 8, 4]
    assert (steps[-1].dones[0], steps[-1].truncated[0]) == (True, False)
    with pytest.raises(GameError, match="must spawn new ones"):
        games.step(np.zeros((1, 1)))


@pytest.mark.slow
def test_scene_reload_terminates_episode_and_reuses_row(launch_case):
    games = launch_case("counter", fault="scene_change").games
    games.reset()
    steps = [step for _ in range(12) if (step := games.step(np.zeros((1, 1)))).active[0]]
    totals = np.bincount([s.agent_ids[0] for s in steps], [s.costs["lava"][0] for s in steps])
    assert totals[:2].tolist() == [20, 20]
