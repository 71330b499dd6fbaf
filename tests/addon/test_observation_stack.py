"""Stacked observations, on the real engine."""

from itertools import islice

import numpy as np
import pytest

from godot_safe_rl.audit.random_play import collect_random_steps
from support.recall import collect_trainer_actions, make_linear_policy, run_shipped_game


@pytest.mark.parametrize("packed", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_stack_shifts_by_step_ends_with_final_observation_and_restarts(launch_case, packed):
    games = launch_case("recall", stack=3, packed=packed).games
    rng = np.random.default_rng(0)
    first = games.reset()
    steps = [games.step(games.sample_random_actions(rng)) for _ in range(5)]
    stacks = [obs["obs"].reshape(3, 2).tolist() for obs in (first, *(step.obs for step in steps))]
    assert stacks == [
        [[0, 0], [0, 0], [0, 0]],
        [[0, 0], [0, 0], [0, 1]],
        [[0, 0], [0, 1], [0, 2]],
        [[0, 1], [0, 2], [0, 3]],
        [[1, 0], [1, 0], [1, 0]],
        [[1, 0], [1, 0], [1, 1]],
    ]
    assert steps[3].final_obs["obs"].tolist() == [[0, 2, 0, 3, 0, 4]]
    assert games.reset()["obs"].tolist() == [[1, 0] * 3]


@pytest.mark.slow
def test_stack_of_images_adds_leading_dimension(launch_case):
    env = launch_case("stacked_echo")
    env.reset()
    obs = env.step(np.ones((1, 8)))[0]
    assert obs["camera_2d"].tolist() == [[[[[0, 1, 2], [3, 4, 255]]]] * 2]
    assert obs["név"].tolist() == [[0, 0, 0, 0, 1, 1, 0, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [[], ["--alone=1"]])
def test_shipped_policy_with_stack_and_mask_acts_as_trainer(
    launch_case, engine, project, tmp_path, arguments
):
    games = launch_case("recall", stack=3, mixed=1).games
    policy = make_linear_policy(games.interface)
    rows, errors = run_shipped_game(
        engine, project, policy, tmp_path, "--case=recall", "--stack=3", "--mixed=1", *arguments
    )
    assert "ERROR" not in errors
    np.testing.assert_allclose(rows, collect_trainer_actions(games, policy), atol=1e-5)


@pytest.mark.slow
def test_shipped_policy_with_other_stack_size_is_rejected(launch_case, engine, project, tmp_path):
    policy = make_linear_policy(launch_case("recall", stack=3).games.interface)
    rows, errors = run_shipped_game(engine, project, policy, tmp_path, "--case=recall", "--stack=2")
    assert (len(rows), "(obs 6, " in errors, "(obs 4, " in errors) == (0, True, True)


@pytest.mark.slow
def test_stack_and_mask_with_decisions_on_request_advance_by_decision(launch_case):
    games = launch_case("recall", stack=3, agents=3, on_request=1).games
    steps = list(islice(collect_random_steps(games, 0), 60))
    final_stacks = np.vstack([step.final_obs["obs"] for step in steps])
    assert len(final_stacks) > 10
    assert (final_stacks[:, 1::2] == [2, 3, 4]).all()
    assert not any(step.costs["forbidden"].any() for step in steps)
