"""Gymnasium environments with unusual infos, spaces, numbers and episode lengths."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from godot_safe_rl import GameError, UsageError
from godot_safe_rl.audit.episodes import collect_episodes
from godot_safe_rl.backends import episode_watchdog
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.gymnasium_game import GymnasiumGame
from godot_safe_rl.backends.gymnasium_spaces import build_interface, convert_actions
from support.envs import ConstantEnv, LateCostEnv, ReusedInfoEnv, ThrottleEnv


def create_group(env_factory, agents=2):
    return GameGroup([GymnasiumGame("Test-v0", agents, 0, lambda _: env_factory())])


def play_episodes(group, names=()):
    group.validate_costs(names)
    return collect_episodes(group, lambda _: np.zeros((group.num_envs, 1)), group.num_envs, names)


class ScriptedInfoEnv(ThrottleEnv):
    def __init__(self, *infos):
        super().__init__(length=len(infos))
        self.infos = infos

    def compute_outcome(self, action):
        return 0.0, self.infos[self.step_count - 1]


def test_reused_info_dict_counts_the_last_step():
    assert play_episodes(create_group(ReusedInfoEnv)).costs["cost"].tolist() == [1, 1]


@pytest.mark.parametrize(("name", "expected"), [("cost", 100.1), ("crash", 100)])
def test_cost_first_named_on_step_5_is_counted(name, expected):
    assert play_episodes(create_group(LateCostEnv), [name]).costs[name] == pytest.approx([expected] * 2)


@pytest.mark.parametrize(
    ("infos", "cause"),
    [
        ([{"cost": 1}, {}], "on some steps only"),
        ([{"cost": 1}, {"costs": {"lava": 1}}], "Use one form"),
        ([{"cost": 3, "costs": {"lava": 1}}], "is 3, but .* adds up to 1"),
        ([{"costs": [1]}], "must be a dict"),
        ([{"cost": 1e20}], r"from 0 to 1e\+15"),
    ],
)
def test_ambiguous_or_invalid_cost_raises(infos, cause):
    with pytest.raises(UsageError, match=cause):
        play_episodes(create_group(lambda: ScriptedInfoEnv(*infos)))


def test_huge_reward_raises_on_first_step():
    with pytest.raises(UsageError, match=r"reward reached a magnitude of 5e\+19"):
        play_episodes(create_group(lambda: ThrottleEnv(reward_scale=1e20)))


def test_exception_in_env_is_a_game_error_with_its_traceback():
    with pytest.raises(GameError, match=r"(?s)Test-v0 failed.*compute_outcome.*TypeError"):
        create_group(lambda: ThrottleEnv(reward_scale=None))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        (spaces.Box(0, 1, (1,), np.int64), [0, 0, 1, 1]),
        (spaces.Box(-100, 100, (1,), np.int8), [-100, -50, 90, 100]),
    ],
)
def test_convert_actions_to_integer_box_rounds_over_whole_range(space, expected):
    actions = convert_actions(space, np.float32([[-1], [-0.5], [0.9], [1]]))
    assert (actions.ravel().tolist(), actions.dtype) == (expected, space.dtype)


def test_build_interface_with_float32_maximum_bounds_raises():
    bound = np.finfo(np.float32).max
    with pytest.raises(UsageError, match=r"3\.4e\+38, which is in effect infinite"):
        build_interface("Test-v0", spaces.Discrete(2), spaces.Box(-bound, bound, (1,)))


@pytest.mark.parametrize("text_space", [spaces.Text(10), spaces.Space(dtype=str)])
def test_build_interface_with_text_observation_names_the_key(text_space):
    observation_space = spaces.Dict(direction=spaces.Discrete(4), mission=text_space)
    with pytest.raises(UsageError, match=r"observation\['mission'\] of Test-v0"):
        build_interface("Test-v0", observation_space, spaces.Discrete(2))


@pytest.mark.slow
def test_episode_of_20000_steps_is_played_whole(monkeypatch):
    monkeypatch.setattr(episode_watchdog, "WARNING_SECONDS", np.inf)
    assert play_episodes(create_group(lambda: ConstantEnv(length=20_000), 1)).costs["cost"] == [20_000]


@pytest.fixture
def short_watchdog(monkeypatch):
    monkeypatch.setattr(episode_watchdog, "WARNING_SECONDS", 0)
    monkeypatch.setattr(episode_watchdog, "MAX_EPISODE_STEPS", 300)


@pytest.mark.usefixtures("short_watchdog")
def test_endless_episode_warns_and_then_raises():
    with (
        pytest.warns(UserWarning, match="in 200 steps.*max_episode_steps"),
        pytest.raises(GameError, match=r"not ended in 350 steps.*max_episode_steps"),
    ):
        play_episodes(create_group(lambda: ConstantEnv(length=None)))


@pytest.mark.usefixtures("short_watchdog")
def test_one_endless_agent_among_others_raises():
    lengths = iter([10, None])
    with pytest.raises(GameError, match="episode of agent 1"):
        play_episodes(create_group(lambda: ConstantEnv(length=next(lengths))))


@pytest.mark.usefixtures("short_watchdog")
@pytest.mark.filterwarnings("error")
def test_declared_time_limit_allows_a_longer_episode():
    spec = gym.envs.registration.EnvSpec("Test-v0", lambda: ConstantEnv(length=None), max_episode_steps=500)
    assert play_episodes(create_group(lambda: gym.make(spec))).lengths.tolist() == [500, 500]


@pytest.mark.usefixtures("short_watchdog")
@pytest.mark.filterwarnings("error")
@pytest.mark.slow
def test_godot_game_with_long_reset_after_is_played_whole(launch_case):
    assert play_episodes(launch_case("counter", limit=4000).games).lengths.tolist() == [500]
