"""Several policies over one connection, and agents that share a world."""

import numpy as np
import pytest

from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.launch_options import LaunchOptions
from godot_safe_rl.backends.safe_sync import get_policy_games
from godot_safe_rl.errors import SeveralPoliciesError, UsageError
from godot_safe_rl.protocol.handshake import HandshakeOptions


@pytest.fixture
def launch_groups(project, request):
    def launch_groups(*arguments, game=project, packed=True):
        options = LaunchOptions(None, HandshakeOptions(packed, all_policies=True), 30, arguments)
        (first_game,) = options.create_headless_launcher(game, 2, 1, None)(0)
        request.addfinalizer(first_game.close)
        return {name: GameGroup([game]) for name, game in get_policy_games(first_game).items()}

    return launch_groups


def reset_groups(groups):
    games = [group.games[0] for group in groups.values()]
    for game in games:
        game.send_reset()
    return [game.receive_step().obs for game in games]


@pytest.mark.parametrize("packed", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_policy_groups_have_own_spaces_budgets_and_actions(launch_groups, packed):
    groups = launch_groups("--case=pair", "--policies=1", packed=packed)
    left, right = groups["left"], groups["right"]
    assert (left.spec.budgets, right.spec.budgets) == ({"time": 30}, {"time": 10})
    assert left.spec.arenas == right.spec.arenas
    assert len(set(left.spec.arenas)) == 2
    assert [obs.shape for obs in reset_groups(groups)] == [(2, 1), (2, 2)]
    for tick_count in (8, 8, 4):
        right.step_async(np.array([[-0.5, 0], [-1, 0]]))
        with pytest.raises(UsageError, match=r"\['left'\] must first act"):
            right.step_wait()
        left.step_async(np.array([[0.25], [0.5]]))
        for group, actions in ((right, [-0.5, -1]), (left, [0.25, 0.5])):
            step = group.step_wait()
            assert step.rewards.tolist() == [tick_count * action for action in actions]
            assert step.costs["time"].tolist() == [tick_count] * 2
            assert step.dones.tolist() == [tick_count == 4] * 2
    assert right.access_member([1], "policy_name") == ["right"]
    left.games[0].send_reset()
    with pytest.raises(UsageError, match="all must reset, or all step"):
        right.step_async(np.zeros((2, 2)))


@pytest.mark.slow
def test_launch_with_several_policies_and_no_selection_raises(launch_case):
    with pytest.raises(SeveralPoliciesError, match=r"'left' \(1\), 'right' \(1\)"):
        launch_case("pair", policies=1)


def test_agents_of_one_arena_begin_episodes_together_after_slow_reset(launch_case):
    games = launch_case("pair", slow_reset=1).games
    games.reset()
    active = np.array([games.step(np.zeros((2, 1))).active for _ in range(12)])
    assert not active.all()
    assert (active[:, 0] == active[:, 1]).all()
