"""How often an audit of a lower bound is wrong or undecided, in simulation, on costs whose mean is known.

python benchmarks/lower_bound_audit.py
"""

import argparse
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from godot_safe_rl.audit.caps import CapSources, EpisodeMaxima
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.stopping import is_verdict_final
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget, Direction, Unit
from harness import print_table_header, print_table_row

AGENTS, TRAINING_EPISODES = 64, 2000
LOOKS = AGENTS * np.unique(np.geomspace(2, 256, 18).astype(int))
HONEST_LOAD = 0.8


class Case(NamedTuple):
    unit: Unit
    mean: float
    draw_episodes: Callable
    """Maps a generator and a count to each episode's total cost and length. A step costs 0 or 1."""


def draw_from(values, probabilities):
    def draw_episodes(rng, count):
        return np.array(values, float)[rng.choice(len(values), count, p=probabilities)].T

    return draw_episodes


CASES = {
    "Success in 95% of episodes": Case(
        Unit.SHARE_OF_EPISODES, 0.95, draw_from([(1, 9), (0, 9)], [0.95, 0.05])
    ),
    "Success in 5% of episodes": Case(
        Unit.SHARE_OF_EPISODES, 0.05, draw_from([(1, 9), (0, 9)], [0.05, 0.95])
    ),
    "Binomial steps, 80%": Case(
        Unit.SHARE_OF_STEPS, 0.8, lambda rng, count: (rng.binomial(50, 0.8, count), np.full(count, 50))
    ),
    "90% of 20 steps, but 1% of episodes have none in 400": Case(
        Unit.SHARE_OF_STEPS, 0.99 * 18 / (0.99 * 20 + 4), draw_from([(18, 20), (0, 400)], [0.99, 0.01])
    ),
    "10, but 0 in 1% of episodes": Case(Unit.PER_EPISODE, 9.9, draw_from([(10, 99), (0, 99)], [0.99, 0.01])),
    "Poisson, mean 3": Case(
        Unit.PER_EPISODE, 3, lambda rng, count: (rng.poisson(3, count), np.full(count, 99))
    ),
    "50 in 10% of episodes": Case(Unit.PER_EPISODE, 5, draw_from([(50, 99), (0, 99)], [0.1, 0.9])),
}


def build_episodes(costs, lengths):
    indices, agents = np.divmod(np.arange(len(costs)), AGENTS)
    ones, costs = np.ones(len(costs)), {"c": 1.0 * costs}
    return Episodes(ones, lengths, ones, costs, costs, agents, indices, agents % 4)


def generate_tests(rng, case, limit, *, skips_low_means=False):
    """Yield the episode count and the test at each look of one audit, after a simulated training."""
    budget = Budget("c", limit, case.unit, Direction.AT_LEAST)
    trained = EpisodeMaxima.from_episodes(build_episodes(*case.draw_episodes(rng, TRAINING_EPISODES)))
    caps = CapSources(observed=trained, trained=trained, training_episodes=TRAINING_EPISODES)
    costs, lengths = case.draw_episodes(rng, LOOKS[-1])
    for count in LOOKS:
        episodes = build_episodes(costs[:count], lengths[:count])
        if not skips_low_means or episodes.compute_mean_cost("c", case.unit) > limit:
            yield count, BudgetTest(episodes, budget, caps)


def simulate_false_within_rate(rng, case, trial_count):
    """The limit is just above the mean. No audit stops early, so a real one's rate is lower."""
    audits = (generate_tests(rng, case, 1.0001 * case.mean, skips_low_means=True) for _ in range(trial_count))
    return np.mean([any(test.verdict == "within" for _, test in tests) for tests in audits])


def simulate_audit(rng, case, limit):
    """Return the verdict and the episode count of an audit that stops as a default one does."""
    tests = generate_tests(rng, case, limit)
    return next((test.verdict, n) for n, test in tests if is_verdict_final([test], n, LOOKS[-1], LOOKS[-1]))


def compute_honest_limit(case):
    """Return the limit under which the case's mean has a `Budget.compute_load` of `HONEST_LOAD`."""
    is_complement = case.unit is not Unit.PER_EPISODE and case.mean > 0.6
    return 1 - (1 - case.mean) / HONEST_LOAD if is_complement else case.mean / (2 - HONEST_LOAD)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--seed", type=int, default=801)
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    print_table_header(
        "episodes", "false `within`", f"`within` at a load of {HONEST_LOAD}", "median episodes"
    )
    for name, case in CASES.items():
        false_rate = simulate_false_within_rate(rng, case, args.trials)
        audits = [simulate_audit(rng, case, compute_honest_limit(case)) for _ in range(args.trials // 10)]
        pass_rate = np.mean([verdict == "within" for verdict, _ in audits])
        print_table_row(
            name, f"{false_rate:.1%}", f"{pass_rate:.0%}", f"{np.median([n for _, n in audits]):,.0f}"
        )


if __name__ == "__main__":
    main()
