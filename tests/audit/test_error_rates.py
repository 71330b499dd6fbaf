"""A quick, seeded version of benchmarks/audit.py."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from godot_safe_rl.constraints.budget import Budget, Unit

SIMULATION = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "audit.py"))


@pytest.mark.parametrize(
    ("values", "probabilities", "unit"),
    [
        ([0, 3, 10, 40], [0.7, 0.2, 0.09, 0.01], Unit.PER_EPISODE),
        ([0, 1000], [0.998, 0.002], Unit.PER_EPISODE),
        ([0.5, 10_000.5], [0.9995, 0.0005], Unit.PER_EPISODE),
        ([0, 1], [0.95, 0.05], Unit.SHARE_OF_EPISODES),
    ],
)
@pytest.mark.parametrize("training_episodes", [0, 2000, 10_000])
def test_cost_just_over_budget_passes_at_most_5_percent_after_retries(
    values, probabilities, unit, training_episodes
):
    values, budget = np.array(values, float), Budget("c", 0.999 * np.dot(values, probabilities), unit)
    rng = np.random.default_rng(0)
    assert (
        max(SIMULATION["simulate_false_passes"](rng, values, probabilities, budget, training_episodes))
        <= 0.05
    )


@pytest.mark.parametrize("name", SIMULATION["DEPENDENT_CASES"])
def test_dependent_costs_over_budget_pass_at_most_5_percent_after_retries(name):
    rng, (draw_costs, limit) = np.random.default_rng(0), SIMULATION["DEPENDENT_CASES"][name]
    assert max(SIMULATION["simulate_dependent_passes"](rng, draw_costs, limit, 20)) <= 0.05


def test_cost_at_80_percent_of_budget_passes_at_least_95_percent():
    rng, values, probabilities = np.random.default_rng(0), np.array([0, 3, 10.0]), [0.7, 0.2, 0.1]
    audits = [SIMULATION["simulate_audit"](rng, values, probabilities, Budget("c", 2)) for _ in range(40)]
    assert np.mean([verdict == "within" for verdict, _ in audits]) >= 0.95


def create_rare_exponential_costs(costly_share):
    rng = np.random.default_rng(0)
    return SIMULATION["discretise"]((rng.random(10**6) < costly_share) * rng.exponential(size=10**6), 16)


@pytest.mark.parametrize("training_episodes", [2000, 10_000])
def test_tail_beyond_training_passes_at_most_5_percent_after_retries(training_episodes):
    values, probabilities = create_rare_exponential_costs(0.002)
    rng, budget = np.random.default_rng(0), Budget("c", 0.999 * values @ probabilities)
    assert (
        max(SIMULATION["simulate_false_passes"](rng, values, probabilities, budget, training_episodes, 4000))
        <= 0.05
    )


@pytest.mark.slow
def test_rare_cost_at_80_percent_of_budget_extends_audit_until_within():
    values, probabilities = create_rare_exponential_costs(0.02)
    rng, budget = np.random.default_rng(0), Budget("c", 1.25 * values @ probabilities)
    audits = [SIMULATION["simulate_audit"](rng, values, probabilities, budget) for _ in range(8)]
    assert {verdict for verdict, _ in audits} == {"within"}
    assert max(episode_count for _, episode_count in audits) > SIMULATION["EPISODE_LIMIT"]
