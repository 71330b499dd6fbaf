"""`SharedGame`, on a simulated process whose reward is each agent's action."""

from collections import Counter
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.protocol.handshake import build_game_spec
from godot_safe_rl.specs.step import Step
from godot_safe_rl.training.teams.lineup import Lineup, StoredLineup
from godot_safe_rl.training.teams.scheduler import Scheduler
from godot_safe_rl.training.teams.shared_game import PolicyView, SharedGame
from support.policy_data import MINIMAL_POLICY


class EchoGame:
    """An agent observes its row. The episodes of arena i last i + 2 steps."""

    cost_names = ()

    def __init__(self, paths):
        spaces = {"obs": {"size": [1]}}, {"go": {"size": 1, "action_type": "continuous"}}
        self.spec = build_game_spec(*spaces, action_repeat=1, agents=paths, engine="")
        self._lengths = np.array([int(path.split("/")[1]) + 2 for path in paths])
        self.action_log = []

    def send_reset(self, seed):
        self.action_log = []

    def send_actions(self, rows):
        self.action_log.append(rows[:, 0].copy())

    def receive_step(self):
        obs = np.arange(len(self._lengths), dtype=np.float32)[:, None]
        dones = (len(self.action_log) % self._lengths == 0) & bool(self.action_log)
        rewards = self.action_log[-1] if self.action_log else 0.0 * dones
        return Step(obs, rewards, {}, dones, dones, obs[dones])

    def send_request(self, message):
        return None


class ConstantPlayer:
    def __init__(self, action):
        self._action = action

    def create_actor(self, rng):
        return lambda obs: np.full((len(obs), 1), self._action)


def create_games(policy_names, arena_count):
    """`policy_names` has the policy of each agent of an arena."""
    return {
        name: EchoGame(
            [
                f"/{arena}/{seat}"
                for arena in range(arena_count)
                for seat, n in enumerate(policy_names)
                if n == name
            ]
        )
        for name in dict.fromkeys(policy_names)
    }


@settings(max_examples=25)
@given(
    st.sampled_from([("aa", True), ("ab", True), ("ab", False), ("abbc", False)]),
    st.integers(2, 4),
    st.lists(st.integers(1, 12), min_size=3, max_size=3),
    st.integers(0, 9),
)
def test_each_agent_gets_the_actions_of_its_learner_partner_or_opponent(
    layout, arena_count, step_counts, seed
):
    policy_names, is_self_play = layout
    games, scheduler, lineup, results = create_games(policy_names, arena_count), Scheduler(), Lineup(), []
    lineup.learners = set(games)
    if is_self_play:
        opponents = [SimpleNamespace(policies=dict.fromkeys(games, ConstantPlayer(x))) for x in (-1, -0.5)]
        lineup.draw_opponent = lambda rng: opponents[rng.integers(2)]
        lineup.record_result = lambda match, _, result: results.append(
            (match.home[0].path.split("/")[1], result)
        )
    shared = SharedGame(games, lineup, list(games), seed, scheduler)
    step_counts = dict(zip(games, step_counts, strict=False))

    def learn(name):
        group, rows = GameGroup([PolicyView(shared, name)]), shared.home_rows[name]
        obs = group.reset()
        for _ in range(step_counts[name]):
            step = group.step(obs / 16)
            np.testing.assert_array_equal(step.rewards, rows / 16)
            np.testing.assert_array_equal(step.final_obs[:, 0], rows[step.dones])
        lineup.partners[name] = ConstantPlayer(1)
        lineup.learners.remove(name)

    scheduler.run_tasks([partial(learn, name) for name in games])
    total_steps = max(step_counts.values())
    for name, game in games.items():
        actions = np.array(game.action_log)
        assert len(actions) == total_steps
        assert (actions[step_counts[name] :, shared.home_rows[name]] == 1).all()
        away_rows = np.setdiff1d(range(actions.shape[1]), shared.home_rows[name])
        assert len(away_rows) in ((actions.shape[1] // 2, -(-actions.shape[1] // 2)) if is_self_play else [0])
        for row in away_rows:
            length = int(game.spec.agents[row].split("/")[1]) + 2
            episodes = np.split(actions[:, row], range(length, total_steps, length))
            assert all(set(episode) in ({-1}, {-0.5}) for episode in episodes)
    expected = {(str(arena), 1.0): total_steps // (arena + 2) for arena in range(arena_count) if is_self_play}
    assert Counter(results) == +Counter(expected)


def test_reset_during_another_learners_episode_is_an_error():
    scheduler = Scheduler()
    shared = SharedGame(create_games("ab", 1), Lineup(learners={"a", "b"}), ["a", "b"], 0, scheduler)
    first, second = (GameGroup([PolicyView(shared, name)]) for name in "ab")
    tasks = [lambda: first.step(first.reset()), lambda: [second.reset(), second.reset()]]
    with pytest.raises(UsageError, match="learner of 'b' reset the game while that of 'a'"):
        scheduler.run_tasks(tasks)


@pytest.mark.parametrize(
    ("policy_names", "message"),
    [("abc", "now has the policies a, b, c"), ("ac", "trained with b"), ("ab", "The policy is for")],
)
def test_stored_lineup_rejects_game_whose_policies_have_changed(policy_names, message):
    lineup = StoredLineup({"b": Policy(**MINIMAL_POLICY)}).create_lineup()
    with pytest.raises(UsageError, match=message):
        SharedGame(create_games(policy_names, 1), lineup, ["a"], 0)
