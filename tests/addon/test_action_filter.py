"""A controller's `filter_action`, on the real engine."""

import numpy as np
import pytest

from godot_safe_rl import GameError, UsageError
from godot_safe_rl.audit.derived_caps import AgentLimits, compute_agent_caps
from godot_safe_rl.audit.script_effects import find_script_effects
from godot_safe_rl.policy.onnx import to_onnx
from support.recall import collect_trainer_actions, make_linear_policy, run_shipped_game


def step_with_z(games, values):
    """Return the costs of a first step in which each agent's z[0] is one of `values`."""
    actions = np.zeros((len(values), games.interface.output_size))
    actions[:, 5] = values
    games.reset()
    costs = games.step(actions).costs
    return costs["z"].tolist(), costs["intervention"].tolist()


def test_filter_that_edits_its_argument_is_applied_and_counted(launch_case):
    games = launch_case("filtered", mixed=1, agents=3).games
    assert "intervention" in games.cost_names
    assert step_with_z(games, [0.25, 0.5, 1]) == ([0.25, 0.5, 0.5], [0, 0, 1])


@pytest.mark.slow
@pytest.mark.parametrize(("result", "expected"), [("packed", ([1], [1])), ("rounded", ([0.25], [0]))])
def test_filter_result_is_clipped_and_rounding_is_no_intervention(launch_case, result, expected):
    assert step_with_z(launch_case("filtered", mixed=1, result=result).games, [0.25]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "result", ["null", "missing", "extra", "short", "nan", "vector", "range", "forbidden"]
)
def test_malformed_filter_result_raises_with_agent_path(launch_case, result):
    with pytest.raises(GameError, match=r"/root/Main/Agent0 .* from filter_action\(\)"):
        step_with_z(launch_case("filtered", mixed=1, result=result).games, [0])


@pytest.mark.slow
def test_intervention_cap_is_one_for_each_step(launch_case, tmp_path):
    games = launch_case("filtered", mixed=1).games
    games.access_member([0], "reset_after", value=20)
    (limits,) = games.games[0].send_request({"type": "cost_limits"})
    caps = compute_agent_caps(AgentLimits(**limits), find_script_effects(tmp_path), ["intervention"], 8)
    assert caps.totals["intervention"] == 3


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [[], ["--alone=1"]])
def test_shipped_policy_passes_through_filter(launch_case, engine, project, tmp_path, arguments):
    games = launch_case("filtered", mixed=1).games
    policy = make_linear_policy(games.interface)
    rows, _ = run_shipped_game(engine, project, policy, tmp_path, "--case=filtered", "--mixed=1", *arguments)
    expected = collect_trainer_actions(games, policy)
    assert expected[:, 1].max() > 0.51
    expected[:, 1] = expected[:, 1].clip(max=0.5)
    np.testing.assert_allclose(rows, expected, atol=1e-5)


@pytest.mark.slow
def test_filtered_policy_is_refused_where_no_filter_runs(launch_case, engine, project, tmp_path):
    policy = make_linear_policy(launch_case("filtered", mixed=1).games.interface)
    rows, errors = run_shipped_game(engine, project, policy, tmp_path, "--case=recall", "--mixed=1")
    assert (len(rows), "trained with filter_action()" in errors) == (0, True)
    with pytest.raises(UsageError, match="trained with filter_action"):
        policy.validate_interface(launch_case("recall", mixed=1).games.interface)
    with pytest.raises(UsageError, match="trained with filter_action"):
        to_onnx(policy, "")
