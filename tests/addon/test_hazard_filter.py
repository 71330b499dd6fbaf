"""The hazard filter nodes, on bodies that move in different ways."""

import numpy as np
import pytest

from godot_safe_rl import GameError

AGENT_COUNT = 4


def play_bursts(env, step_count):
    """Hold random full-strength actions for a few steps each. Returns the total reward and costs."""
    rng, totals = np.random.default_rng(0), dict.fromkeys(("reward", "hazard", "intervention"), 0.0)
    env.reset()
    for index in range(step_count):
        if index % 5 == 0:
            actions = env.games.sample_random_actions(rng)
            actions = actions if env.games.interface.is_discrete else np.tanh(3 * actions)
        step = env.games.step(actions)
        for name, values in {"reward": step.rewards, **step.costs}.items():
            totals[name] += values.sum()
    return totals


@pytest.mark.slow
@pytest.mark.parametrize("body", ["character", "rigid", "clamped", "grid"])
def test_hazard_filter_under_random_actions_prevents_all_hazard_cost(launch_case, physics, body):
    options = {"agents": AGENT_COUNT, "body": body, **physics}
    filtered = play_bursts(launch_case("shielded", **options), 100)
    unfiltered = play_bursts(launch_case("shielded", unfiltered=1, **options), 100)
    assert (filtered["hazard"], unfiltered["intervention"]) == (0, 0)
    assert unfiltered["hazard"] > 100
    assert filtered["intervention"] > 10
    # The reward is the distance travelled: a filter that stopped the body would also prevent the cost.
    assert filtered["reward"] > 0.5 * unfiltered["reward"]


def test_hazard_filter_with_body_inside_zone_lets_it_leave_and_not_return(launch_case):
    env = launch_case("shielded", body="grid", flat=1, inside=1)
    env.reset()
    costs = [env.games.step(np.array([choice])).costs for choice in (1, 1, 1, 2, 2, 2, 2)]
    assert [bool(step["hazard"]) for step in costs] == [True] + [False] * 6
    assert [bool(step["intervention"]) for step in costs[:5]] == [False] * 4 + [True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"action_name": "mvoe"}, r'action_names is \["mvoe"\], but the actions are \["move"\]'),
        ({"size": 6}, "4096 actions to try, and the limit is 1024"),
        ({"no_braking": 1}, "A rigid body cannot stop at once"),
        ({"no_prediction": 1}, "predict_velocity must return a finite Vector3, but returned <null>"),
    ],
)
def test_hazard_filter_with_invalid_setup_raises_with_its_path(launch_case, option, message):
    with pytest.raises(GameError, match=f"/root/Main/Agent0/.*{message}"):
        play_bursts(launch_case("shielded", body="rigid", **option), 1)
