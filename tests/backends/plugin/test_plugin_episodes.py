"""The episodes and costs of a launched plugin game, with its Sync node and with a SafeSync."""

import pytest

from godot_safe_rl import GameError
from support.envs import make_zero_actions
from support.plugin_games import LAST_LENGTH, TICK, collect_episodes, play_respawner, with_each_sync


@pytest.mark.parametrize("reset_sets_done", ["", 1])
def test_first_step_after_reset_has_one_step_of_reward_and_cost(launch_case, game, reset_sets_done):
    env = launch_case("", game, reset_sets_done=reset_sets_done)
    for _ in range(2):
        first = env.reset()
        obs, rewards, dones, infos = env.step(make_zero_actions(env))
        assert (obs[0, TICK] - first[0, TICK], rewards[0], infos[0]["cost"], dones[0]) == (4, 4, 4, False)


@with_each_sync
@pytest.mark.parametrize(
    ("options", "cost", "truncated"),
    [
        ({"terminate_at": 21, "reset_mode": "immediate"}, 21, False),
        ({"terminate_at": 21, "reset_mode": "deferred"}, 21, False),
        ({"terminate_at": 21, "reset_mode": "deferred", "reset_sets_done": 1}, 21, False),
        ({"reset_after": 21}, 21, True),
        ({"reset_after": 21, "reset_sets_done": 1}, 21, True),
    ],
)
def test_plugin_game_reports_exact_episodes(launch_case, game, safe_sync, options, cost, truncated):
    episodes = collect_episodes(launch_case("", game, safe_sync=safe_sync, **options), 40)
    assert [episode[:2] for episode in episodes[:6]] == [(cost, truncated)] * 6
    assert episodes[-1][2][LAST_LENGTH] == cost


@with_each_sync
@pytest.mark.parametrize("reset_mode", ["process", "signal", "timer", "reload", "none"])
@pytest.mark.slow
def test_death_with_any_reset_mode_is_one_terminated_episode(launch_case, game, safe_sync, reset_mode):
    episodes, inactive_count = play_respawner(launch_case, game, safe_sync=safe_sync, reset_mode=reset_mode)
    assert episodes == {(21, 21, False)}
    assert inactive_count > 20 if reset_mode == "timer" else inactive_count < 10


@with_each_sync
@pytest.mark.parametrize("reset_mode", ["flag", "none"])
@pytest.mark.slow
def test_reset_in_set_action_without_n_steps_gives_whole_episodes(launch_case, game, safe_sync, reset_mode):
    env = launch_case("", game, script="turn_based", safe_sync=safe_sync, reset_mode=reset_mode)
    # The second and third resets interrupt an episode.
    for _ in range(3):
        env.reset()
        infos = [env.step(make_zero_actions(env))[3][0] for _ in range(63)]
        episodes = [(i["ep_cost"], i["episode"]["r"], i["episode"]["l"]) for i in infos if "episode" in i]
        assert episodes[:3] == [(5, 5, 5)] * 3


@with_each_sync
def test_computed_reward_is_not_read_on_tick_of_mid_step_reset(launch_case, game, safe_sync):
    env = launch_case("", game, script="shaped", safe_sync=safe_sync, reset_mode="immediate")
    env.reset()
    steps = [env.step(make_zero_actions(env)) for _ in range(17)]
    assert sum(dones[0] for _, _, dones, _ in steps) == 3
    assert {rewards[0] for _, rewards, _, _ in steps} == {4, 8}


def test_cost_charged_as_scene_starts_belongs_to_no_episode(launch_case, game):
    assert play_respawner(launch_case, game, reset_mode="flag", startup_cost=100)[0] == {(21, 21, False)}


@pytest.mark.parametrize("reset_mode", ["flag", "timer"])
def test_cost_charged_at_respawn_counts_for_ended_episode(launch_case, game, reset_mode):
    assert play_respawner(launch_case, game, reset_mode=reset_mode, late_cost=5)[0] == {(26, 21, False)}


def test_first_late_cost_with_prompt_reset_counts_for_ended_episode(launch_case, game):
    options = {"late_cost": 5, "late_cost_from": 2, "action_repeat": 1}
    env = launch_case("", game, script="respawner", reset_mode="flag", **options)
    assert [episode[0] for episode in collect_episodes(env, 95)[:4]] == [21, 21, 26, 26]


def test_first_late_cost_with_delayed_reset_raises(launch_case, game):
    with pytest.raises(GameError, match=r"Runner0 charged .*5.* between its episode's end and its reset"):
        play_respawner(launch_case, game, reset_mode="timer", late_cost=5, late_cost_from=2)


@pytest.mark.parametrize("reset_mode", ["immediate", "flag", "process", "timer"])
@pytest.mark.slow
def test_two_deaths_within_one_step_are_two_episodes(launch_case, game, reset_mode):
    env = launch_case("", game, script="respawner", reset_mode=reset_mode, short_life=3, action_repeat=10)
    episodes = [episode[:2] for episode in collect_episodes(env, 90)]
    assert episodes[:15] == [(21, False), (21, False), (3, False)] * 5


def test_respawn_after_done_timeout_raises(launch_case, game):
    with pytest.raises(GameError, match="Runner0 was reset more than 600 ticks after it set `done`"):
        play_respawner(launch_case, game, steps=200, reset_mode="timer", respawn_seconds=11)


def test_episodes_shorter_than_step_raise(launch_case, game):
    with pytest.raises(GameError, match="Lower action_repeat"):
        play_respawner(launch_case, game, reset_mode="immediate", action_repeat=64)


@pytest.mark.parametrize("cost_mode", ["current", "variable"])
@pytest.mark.parametrize("reset_mode", ["immediate", "timer"])
def test_cost_assigned_on_each_tick_counts_every_tick(launch_case, game, cost_mode, reset_mode):
    episodes, _ = play_respawner(launch_case, game, cost_mode=cost_mode, reset_mode=reset_mode)
    assert episodes == {(21, 21, False)}


def test_cost_node_with_plugin_agents_adds_cost_and_ends_episode(launch_case, game):
    env = launch_case("", game, safe_sync=1, speed_limit=1)
    env.reset()
    assert env.step(make_zero_actions(env))[3][0]["costs"] == {"cost": 4, "speed": 4}
    episodes = collect_episodes(launch_case("", game, safe_sync=1, speed_limit="fatal"), 3)
    assert [truncated for _, truncated, _ in episodes] == [False] * 3
    assert episodes[0][0] == 2
