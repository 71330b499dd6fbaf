import pytest

from godot_safe_rl.audit.evaluation import CostEstimate, Estimate, Evaluation
from godot_safe_rl.audit.opponents import combine_evaluations, tabulate_opponents


def create_evaluation(mean, verdict, direction="at_most"):
    cost = CostEstimate(
        mean=mean, low=0, high=9, budget=5, direction=direction, verdict=verdict, cap=9, violation_rate=0
    )
    reward = Estimate(mean=mean, low=0, high=9)
    return Evaluation(episodes=100, seed=0, action_mode="mean", reward=reward, costs={"lava": cost})


@pytest.mark.parametrize(
    ("results", "direction", "expected"),
    [
        ([(1, "within"), (4, "within")], "at_most", (4, "within")),
        ([(8, "within"), (6, "within")], "at_least", (6, "within")),
        ([(4, "within"), (3, "undecided")], "at_most", (3, "undecided")),
        ([(1, "within"), (7, "undecided"), (6, "over")], "at_most", (6, "over")),
    ],
)
def test_combine_evaluations_takes_each_costs_worst_opponent(results, direction, expected):
    combined = combine_evaluations({str(i): create_evaluation(*r, direction) for i, r in enumerate(results)})
    assert (combined.costs["lava"].mean, combined.verdict) == expected
    assert (combined.reward.mean, combined.episodes) == (results[0][0], 100 * len(results))
    assert [row[-1] for row in tabulate_opponents(combined)[1]] == [verdict for _, verdict in results]
