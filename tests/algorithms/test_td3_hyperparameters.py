from types import SimpleNamespace

import pytest
from gymnasium.spaces import Box, Discrete

from godot_safe_rl.algorithms.off_policy import hyperparameters
from godot_safe_rl.algorithms.off_policy.action_heads import create_action_head


@pytest.mark.parametrize(
    ("space", "episode_length", "min_horizon", "expected_horizon"),
    [
        (Box(-1, 1, (2,)), 100, 1, 20),
        (Box(-1, 1, (2,)), 100, 70, 70),
        (Discrete(3), 1, 1, 2),
        (Discrete(3), 16, 1, 12),
        (Discrete(3), 100, 1, 40),
        (Discrete(3), 900, 1, 60),
    ],
)
def test_compute_gamma_follows_episode_length(space, episode_length, min_horizon, expected_horizon):
    estimator = SimpleNamespace(episode_length=episode_length, min_horizon=min_horizon)
    gamma = hyperparameters.compute_gamma(create_action_head(space), estimator)
    assert 1 / (1 - gamma) == pytest.approx(expected_horizon)


@pytest.mark.parametrize(
    ("space", "expected"),
    [(Discrete(9), 1), (Box(-1, 1, (1,)), 1), (Box(-1, 1, (2,)), 1), (Box(-1, 1, (6,)), 1 / 9)],
)
def test_compute_actor_rate_factor_falls_beyond_two_continuous_actions(space, expected):
    assert hyperparameters.compute_actor_rate_factor(create_action_head(space)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("action_count", "step", "expected"),
    [(2, 0, 64_000), (2, 90_000, 90_000), (2, 10**6, 128_000), (3, 0, 144_000), (6, 10**6, 512_000)],
)
def test_compute_gain_steps_grows_with_step_and_action_count(action_count, step, expected):
    head = create_action_head(Box(-1, 1, (action_count,)))
    assert hyperparameters.compute_gain_steps(head, step) == pytest.approx(expected)
