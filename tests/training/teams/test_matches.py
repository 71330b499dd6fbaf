import numpy as np
import pytest

from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Step
from godot_safe_rl.training.teams.matches import Agent, Match, Scoreboard, assign_sides, find_matches


def create_teams(teams_by_path):
    return {Agent("p", row, f"/root/{path}"): team for row, (path, team) in enumerate(teams_by_path.items())}


def create_step(rewards, dones, extras=None):
    dones = np.array(dones, bool)
    obs = np.zeros((len(dones), 1))
    return Step(obs, np.array(rewards, float), {}, dones, dones, obs[dones], extras or {})


def test_find_matches_groups_by_nearest_node_with_both_teams():
    teams = create_teams({"A/Red/1": "r", "A/Red/2": "r", "A/Keeper": "b", "B/1": "r", "B/2": "b"})
    rows = [[[agent.row for agent in team] for team in match] for match in find_matches(teams)]
    assert rows == [[[2], [0, 1]], [[4], [3]]]


@pytest.mark.parametrize(
    ("teams_by_path", "message"),
    [
        ({"A/1": "r", "A/2": "r"}, "/root/A/1 has no opponent"),
        ({"A/1": "r", "A/2": "b", "A/3": "g"}, "under /root/A has 3: r, b, g"),
        ({"A/1": "r", "A/2": "b", "Spare": "r"}, "under /root has 1: r"),
    ],
)
def test_find_matches_without_two_teams_names_the_node(teams_by_path, message):
    with pytest.raises(UsageError, match=message):
        find_matches(create_teams(teams_by_path))


def test_assign_sides_alternates_only_between_eligible_teams():
    matches = [Match((Agent("cat", row, ""),), (Agent("mouse", row, ""),)) for row in range(3)]

    def list_home_names(names, seed):
        return [match.home[0].policy_name for match in assign_sides(matches, names, seed)]

    assert list_home_names(["cat", "mouse"], 0) == ["cat", "mouse", "cat"]
    assert list_home_names(["cat", "mouse"], 1) == ["mouse", "cat", "mouse"]
    assert list_home_names(["mouse"], 0) == ["mouse"] * 3


def test_scoreboard_compares_episode_rewards_or_scores_once_both_teams_have_ended():
    scoreboard = Scoreboard(find_matches(create_teams({"A/1": "a", "A/2": "b"})))
    steps_and_results = [
        (create_step([3, 0], [0, 0]), []),
        (create_step([0, 1], [1, 0]), []),
        (create_step([0, 1], [0, 1]), [(0, 1.0)]),
        (create_step([-1, -1], [1, 1]), [(0, 0.5)]),
        (create_step([9, 0], [1, 1], {0: {"score": 0}, 1: {"score": 2}}), [(0, 0.0)]),
    ]
    for step, expected in steps_and_results:
        assert list(scoreboard.add_steps({"p": step})) == expected
    with pytest.raises(UsageError, match=r"/root/A/1 has \"score\": '2:1'"):
        list(scoreboard.add_steps({"p": create_step([0, 0], [1, 1], {0: {"score": "2:1"}})}))
