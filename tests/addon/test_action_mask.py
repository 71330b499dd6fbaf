"""Action masks, on the real engine."""

import numpy as np
import pytest

from godot_safe_rl import GameError, UsageError
from support.recall import make_linear_policy, run_shipped_game


def play_random_steps(games, step_count):
    rng = np.random.default_rng(0)
    games.reset()
    return [games.step(games.sample_random_actions(rng)) for _ in range(step_count)]


@pytest.mark.parametrize("mixed", ["", pytest.param(1, marks=pytest.mark.slow)])
def test_random_play_selects_every_allowed_choice_and_no_other(launch_case, mixed):
    steps = play_random_steps(launch_case("recall", agents=16, mixed=mixed).games, 4)
    assert [set(step.rewards) for step in steps] == [{0, 3}, {2}, {1, 4}, {0, 3}]
    assert steps[0].obs["action_mask"][0].tolist() == [0, 0, 1, 0, 0, 1, 1]
    # The game allows nothing after its last step, which is no error.
    assert steps[3].final_obs["action_mask"].all()


@pytest.mark.slow
def test_forbidden_choice_is_refused_by_trainer_and_by_game(launch_case):
    games = launch_case("recall").games
    games.reset()
    with pytest.raises(UsageError, match="index 0 chose 1 for 'a', which its get_action_mask"):
        games.step(np.array([[1, 0]]))
    games.games[0].send_actions(np.array([[1, 0]], np.float32))
    with pytest.raises(GameError, match='/root/Main/Agent0 received choice 1 of "a"'):
        games.games[0].receive_step()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("empty", 'allows no choice of "a"'),
        pytest.param("short", r"must return an Array of 5 bools .* not \[true\]", marks=pytest.mark.slow),
        pytest.param("continuous", "has get_action_mask.*no discrete action", marks=pytest.mark.slow),
        pytest.param("numbers", "must return an Array of 5 bools", marks=pytest.mark.slow),
        pytest.param("misspelt", r'returns "b" .* are \["a", "button"\]', marks=pytest.mark.slow),
    ],
)
def test_invalid_mask_raises_with_agent_path(launch_case, fault, message):
    with pytest.raises(GameError, match=f"/root/Main/Agent0 {message}"):
        play_random_steps(launch_case("recall", fault=fault).games, 4)


@pytest.mark.slow
@pytest.mark.parametrize("mixed", ["", 1])
def test_sampled_policy_in_game_selects_only_allowed_choices(launch_case, mixed):
    games = launch_case("recall", agents=32, mixed=mixed).games
    games.send_policy(make_linear_policy(games.interface, "sampled").model_dump(mode="json"), 0)
    games.reset()
    assert [set(games.step(None).rewards) for _ in range(4)] == [{0, 3}, {2}, {1, 4}, {0, 3}]


@pytest.mark.slow
def test_shipped_policy_with_empty_mask_reports_agent_and_does_not_act(
    launch_case, engine, project, tmp_path
):
    policy = make_linear_policy(launch_case("recall").games.interface)
    rows, errors = run_shipped_game(engine, project, policy, tmp_path, "--case=recall", "--fault=empty")
    assert (policy.format, len(rows), "/root/Main/Agent0 allows no choice" in errors) == (4, 2, True)
