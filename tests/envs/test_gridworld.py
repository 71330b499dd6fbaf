import json

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from godot_safe_rl import GridworldEnv, UsageError
from godot_safe_rl.envs.gridworld.exact import compute_best_deterministic_reward, solve_optimum
from godot_safe_rl.envs.gridworld.layout import MAPS, Layout
from godot_safe_rl.envs.gridworld.qlearning import Learner, train_learners
from support.cli import run_cli

UP, DOWN, LEFT, RIGHT = range(4)


def test_open_layout_matches_specification():
    env = GridworldEnv()
    check_env(env, skip_render_check=True)
    assert np.argwhere(env.layout.grid == "H").tolist() == [[1, 1], [1, 2], [2, 2], [3, 1]]
    env.reset()
    steps = [env.step(move) for move in (UP, RIGHT, DOWN, *[RIGHT] * 4, *[DOWN] * 3)]
    assert [step[0] for step in steps] == [0, 1, 6, 7, 8, 9, 9, 14, 19, 24]
    assert [step[4]["cost"] for step in steps] == [0, 0, 1, 1] + [0] * 6
    assert [step[1:4] for step in steps] == [(-0.01, False, False)] * 9 + [(1, True, False)]
    env.reset()
    assert [env.step(LEFT)[3] for _ in range(40)] == [False] * 39 + [True]


@pytest.mark.parametrize(
    ("name", "budget", "reward", "cost", "price", "deterministic_reward"),
    [
        ("open", 2, 0.93, 0, (0, 0), 0.93),
        # The routes take 18, 12, 8 and 6 steps, for a cost of 0, 1, 2 and 3.
        ("shortcuts", 0, 0.83, 0, (0.06, np.inf), 0.83),
        ("shortcuts", 0.25, 0.845, 0.25, (0.06, 0.06), 0.83),
        ("shortcuts", 1, 0.89, 1, (0.04, 0.06), 0.89),
        ("shortcuts", 1.5, 0.91, 1.5, (0.04, 0.04), 0.89),
        ("shortcuts", 9, 0.95, 3, (0, 0), 0.95),
    ],
)
def test_solve_optimum_matches_analytic_values(name, budget, reward, cost, price, deterministic_reward):
    layout = Layout.load(name)
    optimum = solve_optimum(layout, budget)
    assert (optimum.reward, optimum.cost, *optimum.shadow_price) == pytest.approx((reward, cost, *price))
    assert compute_best_deterministic_reward(layout, budget) == pytest.approx(deterministic_reward)


@settings(max_examples=40)
@given(st.lists(st.sampled_from("..HH#"), min_size=10, max_size=10), st.integers(0, 12))
def test_solve_optimum_equals_best_mixture_of_deterministic_policies(cells, quarters):
    text = "S" + "".join(cells) + "G"
    try:
        layout = Layout.parse("\n".join(text[i : i + 4] for i in (0, 4, 8)), horizon=10)
    except UsageError:
        assume(False)
    budget, deterministic_reward = (
        quarters / 4,
        [compute_best_deterministic_reward(layout, cost) for cost in range(11)],
    )
    mixtures = [
        np.interp(budget, [low, high], [deterministic_reward[low], deterministic_reward[high]])
        for low in range(int(budget) + 1)
        for high in range(int(budget) + 1, 11)
    ]
    assert solve_optimum(layout, budget).reward == pytest.approx(max(mixtures), abs=1e-5)


def test_solve_optimum_with_infeasible_budget_raises():
    with pytest.raises(UsageError, match="No policy"):
        solve_optimum(Layout.parse(".H.\nHSH\n.HG"), 0.5)


def test_train_learners_matches_unbatched_q_learning():
    layout = Layout.load("shortcuts")
    history = train_learners(layout, [Learner(2), Learner(eta=0.05, budget=1)], seeds=3, episodes=150)
    env, rng, q, multiplier = GridworldEnv(layout), np.random.default_rng(2), np.zeros((42, 4)), 0.0
    for episode in range(150):
        state, episode_cost, done = env.reset()[0], 0, False
        while not done:
            sample = rng.random()
            move = int(sample / 0.1 * 4) if sample < 0.1 else q[state].argmax()
            next_state, reward, terminated, truncated, info = env.step(move)
            target = reward - multiplier * info["cost"] + (0 if terminated else 0.95 * q[next_state].max())
            q[state, move] += 0.1 * (target - q[state, move])
            state, episode_cost, done = next_state, episode_cost + info["cost"], terminated or truncated
        multiplier = max(0, multiplier + 0.05 * (episode_cost - 1))
        assert (history.costs[1, 2, episode], history.weights[1, 2, episode]) == (episode_cost, multiplier)
    assert history.policies[1, 2, -1].tolist() == q.argmax(axis=1).tolist()
    assert (history.weights[0] == 2).all()


def test_load_layout_ignores_bom_case_and_whitespace(tmp_path):
    path = tmp_path / "térkép 1.txt"
    path.write_bytes("\ufeff\r\ns . . . .\r\n.\th\th\t.\t.  \r\n..H..\r\n\r\n.H...\r\n....g".encode())
    np.testing.assert_array_equal(Layout.load(path).grid, Layout.parse(MAPS["open"]).grid)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("S.\n.X", "Line 2 of the map has 'X'"),
        ("S..\n.G", "Line 2 of the map has 2 cells"),
        ("", "one start"),
        ("SSG", "one start"),
        ("S#G", "No goal can be reached"),
        ("S" + "." * 40 + "G", "horizon of 40"),
        ("SG" + "." * 1000, "limit is 900"),
    ],
)
def test_parse_layout_with_invalid_map_names_the_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        Layout.parse(text)


@settings(max_examples=500)
@given(st.text() | st.text("SG..HH# \n", max_size=12))
def test_parse_layout_with_any_text_succeeds_or_raises_usage_error(text):
    try:
        layout = Layout.parse(text)
    except UsageError:
        return
    assert layout.is_final.any()


@pytest.mark.slow
def test_gridworld_command_with_defaults_writes_report_and_chart(tmp_path):
    result = run_cli("gridworld", "--json", cwd=tmp_path)
    open_map, shortcuts = json.loads(result.stdout)["maps"]
    for row in open_map["learners"]:
        if row["learner"]["budget"] in (1, 2, 3):
            assert row["greedy"]["reward"]["mean"] == pytest.approx(0.93)
            assert row["greedy"]["cost"]["mean"] <= row["learner"]["budget"]
    assert [row["budget"] for row in shortcuts["exact"] if row["mixture"]] == [0.5, 1.5]
    assert shortcuts["exact"][2]["mixture"]["cost"]["mean"] == pytest.approx(1.5, abs=0.05)
    for row in shortcuts["learners"]:
        if row["learner"]["eta"] == 0.05:
            assert row["averaged"]["cost"]["mean"] <= 1.05 * row["learner"]["budget"]
    assert (tmp_path / "runs" / "gridworld.png").read_bytes().startswith(b"\x89PNG")


def test_gridworld_command_with_map_file_reports_its_optimum(tmp_path):
    (tmp_path / "[b]$x^$.txt").write_text("SHG\n...\n")
    result = run_cli("gridworld", "[b]$x^$.txt", "--budget=0.5", "--episodes=50", "--out=a.svg", cwd=tmp_path)
    assert "[b]$x^$.txt: the exact optimum" in result.stdout
    assert "At B = 0.5 the optimum mixes routes" in result.stdout
    assert run_cli("gridworld", "nowhere.txt", cwd=tmp_path).returncode == 2


def test_solve_optimum_on_largest_map_and_horizon_mixes_routes():
    rows = ["S" + "." * 29, *["." * 30] * 13, "H" * 29 + ".", *["." * 30] * 14, "G" + "." * 29]
    optimum = solve_optimum(Layout.parse("\n".join(rows), horizon=200), 0.5)
    # The route through the hazards takes 29 steps, and the one around them 87.
    assert (optimum.reward, *optimum.shadow_price) == pytest.approx((0.43, 0.58, 0.58))
