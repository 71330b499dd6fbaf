"""Accounting at episode boundaries, on the real engine."""

import numpy as np
import pytest

from support.envs import make_zero_actions

TICK, OWN_COST, ACTION_SUM, LAST_EPISODE_COST, RANDOM_VALUE, EPISODE_RANDOM_VALUE, EPISODE_COST = range(7)

parametrize_frame_format = pytest.mark.parametrize("packed", [True, False])


@parametrize_frame_format
def test_step_costs_over_episode_sum_to_game_total(launch_case, packed):
    env = launch_case("counter", agents=3, packed=packed, action_repeat=8, every=5, die_at=58)
    env.reset()
    totals, episode_costs = np.zeros(3), []
    for _ in range(24):
        obs, _, dones, infos = env.step(make_zero_actions(env))
        totals += [info["costs"]["lava"] for info in infos]
        assert [info["ep_cost"] for info in infos] == totals.tolist()
        assert all(info["cost"] == info["step_cost"] for info in infos)
        for index in np.flatnonzero(dones):
            final_obs = infos[index]["terminal_observation"]
            assert (
                totals[index]
                == final_obs[OWN_COST]
                == final_obs[EPISODE_COST]
                == obs[index, LAST_EPISODE_COST]
            )
            episode_costs.append(totals[index])
            totals[index] = 0
    assert episode_costs == [11, 11, 12] * 3


@parametrize_frame_format
def test_termination_within_step_is_accounted_to_ended_episode(launch_case, packed):
    env = launch_case("counter", agents=8, packed=packed, action_repeat=8, die_at=3)
    env.reset()
    obs, rewards, dones, infos = env.step(np.ones((8, 1)))
    assert rewards == pytest.approx([3, 4, 5, 6, 7, 8, 8, 8])
    assert [info["cost"] for info in infos] == [info["tick"] for info in infos] == [3, 4, 5, 6, 7, 8, 8, 8]
    assert dones.tolist() == [True] * 6 + [False] * 2
    assert infos[0]["terminal_observation"][:3].tolist() == [3, 3, 3]
    assert infos[0]["TimeLimit.truncated"] is False
    assert obs[0, [TICK, OWN_COST, ACTION_SUM, EPISODE_COST]].tolist() == [0, 0, 0, 0]

    _, rewards, _, infos = env.step(make_zero_actions(env))
    assert rewards == pytest.approx([3, 4, 5, 6, 7, 8, 1, 2])
    assert infos[0]["terminal_observation"][:3].tolist() == [3, 3, 0]


def test_first_step_after_reset_spans_action_repeat_ticks(launch_case):
    env = launch_case("counter", action_repeat=8)
    for _ in range(2):
        assert env.reset()[0, TICK] == 0
        obs, rewards, dones, infos = env.step(make_zero_actions(env))
        assert (obs[0, TICK], rewards[0], dones[0], infos[0]["ep_cost"]) == (8, pytest.approx(8), False, 8)


@pytest.mark.parametrize(("die_at", "truncated"), [("", True), (12, False)])
def test_time_limit_without_termination_sets_truncated(launch_case, die_at, truncated):
    env = launch_case("counter", action_repeat=8, limit=12, die_at=die_at)
    env.reset()
    env.step(make_zero_actions(env))
    _, rewards, dones, (info,) = env.step(make_zero_actions(env))
    assert (rewards[0], dones[0], info["TimeLimit.truncated"]) == (pytest.approx(4), True, truncated)
    assert info["terminal_observation"][TICK] == 12
    assert (info["episode"]["r"], info["episode"]["l"]) == (pytest.approx(12), 2)


def test_costs_through_vec_monitor_and_vec_normalize_keep_game_units(launch_case):
    from stable_baselines3.common.vec_env import VecMonitor, VecNormalize

    env = VecNormalize(VecMonitor(launch_case("counter", action_repeat=8, limit=16)))
    env.reset()
    env.step(make_zero_actions(env))
    (info,) = env.step(make_zero_actions(env))[3]
    assert (info["cost"], info["ep_cost"], info["episode"]["r"]) == (8, 16, pytest.approx(16))


@pytest.mark.parametrize("rigid", ["", 1])
@pytest.mark.parametrize(("shapes", "ticks"), [(1, range(10, 22)), (2, range(10, 23)), (0, range(11, 21))])
@pytest.mark.slow
def test_hazard_zone_when_crossed_charges_ticks_inside(launch_case, physics, rigid, shapes, ticks):
    env = launch_case("crossing", action_repeat=1, rigid=rigid, shapes=shapes, **physics)
    assert env.cost_names == ["hazard"]
    env.reset()
    for _ in range(2):
        costs = [env.step(make_zero_actions(env))[3][0]["cost"] for _ in range(40)]
        assert costs == [tick in ticks for tick in range(1, 41)]


@pytest.mark.parametrize("rigid", ["", 1])
@pytest.mark.parametrize(
    "repeat", [pytest.param(1, marks=pytest.mark.slow), pytest.param(4, marks=pytest.mark.slow), 7]
)
def test_respawn_after_termination_observes_reset_state_and_leaves_other_agents_unchanged(
    launch_case, physics, rigid, repeat
):
    env = launch_case("respawn", agents=2, action_repeat=repeat, rigid=rigid, limit=1000, **physics)
    obs = env.reset()
    termination_count, episode_step = 0, 0
    for step in range(1, 80 // repeat):
        previous_obs = obs
        obs, _, dones, infos = env.step(make_zero_actions(env))
        assert obs[1, 0] == pytest.approx(0.1 * repeat * step, abs=1e-3)
        if infos[0]["active"] and episode_step == 0:
            assert previous_obs[0] == pytest.approx([0, 0, 0], abs=1e-3)
            assert infos[0]["cost"] == 0
        episode_step += infos[0]["active"]
        if dones[0]:
            assert infos[0]["ep_cost"] > 0
            assert infos[0]["episode"]["l"] == episode_step
            termination_count, episode_step = termination_count + 1, 0
    assert termination_count >= 2
