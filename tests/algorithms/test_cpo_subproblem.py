"""CPO's step, against a general solve_with_slsqp and against the paper's closed form."""

import numpy as np
import pytest
from scipy.optimize import minimize

from godot_safe_rl.algorithms.on_policy.cpo_subproblem import Case, solve_subproblem


def solve_with_slsqp(objective, b, gaps, *extra):
    constraints = [{"type": "ineq", "fun": f} for f in (lambda y: -gaps - b @ y, *extra)]
    return minimize(objective, np.zeros(b.shape[1]), constraints=constraints, method="SLSQP", tol=1e-11).x


@pytest.mark.parametrize("costs", [1, 2, 4])
def test_subproblem_every_case_matches_slsqp(costs):
    rng, cases = np.random.default_rng(costs), set()
    for _ in range(150):
        g, b, gaps = (
            rng.normal(size=costs + 1),
            rng.normal(size=(costs, costs + 1)),
            rng.normal(size=costs) - 0.3,
        )
        step = solve_subproblem(g, b, gaps)
        cases.add(step.case)
        nearest = solve_with_slsqp(lambda y: y @ y, b, gaps)
        assert (step.case == Case.RECOVERY) == (nearest @ nearest > 1)
        if step.case == Case.RECOVERY:
            assert step.y == pytest.approx(nearest / np.linalg.norm(nearest), abs=1e-4)
        else:
            assert step.y == pytest.approx(
                solve_with_slsqp(lambda y, g=g: -g @ y, b, gaps, lambda y: 1 - y @ y), abs=1e-4
            )
            assert (step.case == Case.FREE) == (gaps + b @ g / np.linalg.norm(g) <= 0).all()
    assert cases == set(Case)


@pytest.mark.parametrize("unit", [1, 1000, 0.001])
def test_subproblem_binding_case_matches_analytic_values(unit):
    # y₂ ≤ −0.6 leaves y = (0.8, −0.6). Then g − ν·b must point along y, so 1 − 2ν = −0.75.
    step = solve_subproblem(np.array([1.0, 1]), np.array([[0, 2.0]]) * unit, np.array([1.2]) * unit)
    assert step.y == pytest.approx([0.8, -0.6])
    assert step.multipliers * unit == pytest.approx([0.875])


@pytest.mark.parametrize(
    ("g", "b", "gaps", "y"),
    [
        ([3, 4], [[0, 0]], [1], [0.6, 0.8]),  # No step changes the cost.
        ([0, 0], [[1, 0]], [-1], [0, 0]),  # Nothing to gain.
        ([0, 0], [[1, 0]], [0.5], [-0.5, 0]),
        ([2], [[4]], [-1], [0.25]),  # Reward and cost are parallel, and the ball is not reached.
        ([1], [[1], [-1]], [0.5, 0.2], [-1]),  # The constraints contradict each other.
        ([1, 0], [[1, 0], [2, 0]], [-0.5, -1], [0.5, 0]),  # They repeat each other.
    ],
)
def test_subproblem_degenerate_input_gives_expected_step(g, b, gaps, y):
    assert solve_subproblem(*(np.array(x, float) for x in (g, b, gaps))).y == pytest.approx(y, abs=1e-6)
