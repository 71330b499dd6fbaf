"""How often a sequential audit is wrong or undecided, in simulation, on costs whose mean is known.

SafeRLEnv's costs are drawn from 5,000 episodes of the example's policy.

    python benchmarks/audit.py
"""

import math

import numpy as np

from godot_safe_rl.audit import bounds, support
from godot_safe_rl.audit.caps import ESTIMATED_ALPHA_SHARE, CapSources, EpisodeMaxima, estimate_cap
from godot_safe_rl.audit.episodes import Episodes, collect_episodes
from godot_safe_rl.audit.planning import EXTENSION_FACTOR, MIN_EPISODES, compute_episode_limit
from godot_safe_rl.audit.stopping import get_next_look, is_verdict_final
from godot_safe_rl.audit.verdicts import BudgetTest
from godot_safe_rl.constraints.budget import Budget, Unit
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.game_source import GameSource

TRIALS = 2000
HONEST_TRIALS = 100
RETRIES = 20
# Those of a default off-policy run, and of a default on-policy run.
TRAINING_EPISODES, LONG_TRAINING_EPISODES = 2000, 10_000
AGENTS, PROCESSES = 64, 4
EPISODE_STEPS, MAX_TICKS = 100, 400
EPISODE_LIMIT = compute_episode_limit([], EPISODE_STEPS)
EXTENDED_LIMIT = EXTENSION_FACTOR * EPISODE_LIMIT


def discretise(costs, bin_count=40):
    """Return values and probabilities that keep the mean of `costs`, with fine bins in the tail."""
    edges = np.unique([0, *np.quantile(costs[costs > 0], 1 - np.geomspace(1, 1e-4, bin_count))])
    _, labels = np.unique(np.digitize(costs, edges), return_inverse=True)
    counts = np.bincount(labels)
    return np.bincount(labels, costs) / counts, counts / len(costs)


def simulate_false_passes(
    rng, values, probabilities, budget, training_episodes, trials=TRIALS, max_cost=math.inf
):
    """Return the share of trials that are ever `within`: in one audit, and in `RETRIES` more.

    No trial stops early, and each audit runs to its extended limit, so these are upper bounds.
    `max_cost` is what the game is known to be able to charge in one episode.
    """
    is_binary = budget.unit is Unit.SHARE_OF_EPISODES
    strategy = bounds.BINARY_STRATEGY if is_binary else bounds.CAPPED_STRATEGY
    training_max = ((rng.multinomial(training_episodes, probabilities, trials) > 0) * values).max(axis=1)
    counts, has_passed = np.zeros((trials, len(values))), np.zeros(trials, bool)
    missing_support = 0 if is_binary else support.compute_base_support(EPISODE_STEPS) - training_episodes
    tail_support = support.compute_tail_support(max_cost, budget.limit)
    total, look, rates = 0, max(MIN_EPISODES, missing_support), []
    for limit in (EXTENDED_LIMIT, (1 + RETRIES) * EXTENDED_LIMIT):
        while total < limit:
            counts += rng.multinomial(look - total, probabilities, trials)
            total, look = look, get_next_look(look)
            worst, costly_share = ((counts > 0) * values).max(axis=1), counts @ (values > 0) / total
            cap = estimate_cap(worst, costly_share, budget.limit, training_max)[:, None]
            is_estimated = (cap[:, 0] > training_max) & (not is_binary)
            alpha = bounds.FIRST_ALPHA * np.where(is_estimated, ESTIMATED_ALPHA_SHARE, 1)
            cap = np.ones_like(cap) if is_binary else cap
            median = values[(counts.cumsum(axis=1) >= total / 2).argmax(axis=1), None]
            varied_count = (counts * support.is_varied(values, median)).sum(axis=1)
            is_supported = is_binary or total + training_episodes >= tail_support
            is_eligible = ~has_passed & (is_supported | (varied_count >= support.MIN_VARIED_EPISODES))
            # Only a sample whose mean is below the budget can pass.
            rows = is_eligible & (counts @ values < budget.limit * total)
            cap = cap[rows]
            sample = bounds.RatioSample(np.minimum(values, cap), 1.0, counts[rows], cap, cap, strategy)
            has_passed[rows] = sample.compute_evidence_below(budget.limit) >= -np.log(alpha[rows])
        rates.append(has_passed.mean())
    return rates


def build_episodes(costs):
    ones = np.ones(len(costs))
    indices, agents = np.divmod(np.arange(len(costs)), AGENTS)
    launches = agents * PROCESSES // AGENTS
    lengths, violations = EPISODE_STEPS * ones, {"c": 1.0 * (costs > 0)}
    return Episodes(ones, lengths, ones, {"c": costs}, violations, agents, indices, launches)


def simulate_audit(rng, values, probabilities, budget):
    """Return the verdict and the episode count of a default audit, with its assumption tests and stops."""
    costs = rng.choice(values, EXTENDED_LIMIT + AGENTS, p=probabilities)
    trained = EpisodeMaxima(totals={"c": values[rng.multinomial(TRAINING_EPISODES, probabilities) > 0].max()})
    caps = CapSources(observed=trained, trained=trained, training_episodes=TRAINING_EPISODES)
    count = 2 * AGENTS
    while True:
        test = BudgetTest(build_episodes(costs[:count]), budget, caps)
        if is_verdict_final([test], count, EPISODE_LIMIT, EXTENDED_LIMIT):
            return test.verdict, count
        count = AGENTS * math.ceil(min(get_next_look(count), EXTENDED_LIMIT) / AGENTS)


def simulate_dependent_passes(rng, draw_costs, limit, trials=TRIALS):
    """As `simulate_false_passes`, where `draw_costs` maps a generator to rounds × processes × agents."""
    shape, first_passes = (4, PROCESSES, AGENTS // PROCESSES), []
    for _ in range(trials):
        batches = [
            build_episodes(np.broadcast_to(draw_costs(rng), shape).ravel()) for _ in range(1 + RETRIES)
        ]
        tests = (
            BudgetTest(Episodes.concatenate(batches[:n]), Budget("c", limit)) for n in (1, 3, 8, 1 + RETRIES)
        )
        first_passes.append([test.verdict == "within" for test in tests])
    return np.mean(first_passes, axis=0)[0], np.any(first_passes, axis=1).mean()


DEPENDENT_CASES = {
    "One level for each launch: mean 10, budget 8": (lambda rng: rng.uniform(0, 20, (1, 4, 1)), 8),
    "16 agents share each outcome: mean 10, budget 9.99": (lambda rng: rng.uniform(0, 20, (4, 4, 1)), 9.99),
    "An agent's n-th episode costs n: budget 10": (lambda _: np.arange(1.0, 5)[:, None, None], 10),
}


def generate_distributions(rng):
    policy = RunDirectory(get_example_project() / "safe_rl_env").load_policy()
    with GameSource(None, None, None).launch_headless(None, 0) as games:
        episodes = collect_episodes(games, policy.create_actor(rng), 5000, seed=0)
    for name, costs in episodes.costs.items():
        yield f"SafeRLEnv's {name}", *discretise(costs), Unit.PER_EPISODE
    size = 10**6
    for shape, shares in (("exponential", (0.3, 0.1, 0.02, 0.002)), ("lognormal", (0.3, 0.1))):
        for share in shares:
            costs = (rng.random(size) < share) * getattr(rng, shape)(size=size)
            yield f"{share:.1%} costly, {shape}", *discretise(costs), Unit.PER_EPISODE
    yield "0.2% cost 1,000", np.array([0, 1e3]), np.array([0.998, 0.002]), Unit.PER_EPISODE
    yield "0.5, and 0.05% cost 10,000", np.array([0.5, 10_000.5]), np.array([0.9995, 5e-4]), Unit.PER_EPISODE
    yield "A share of episodes of 5%", np.array([0.0, 1]), np.array([0.95, 0.05]), Unit.SHARE_OF_EPISODES


def generate_per_tick_distributions(rng):
    for share in (0.0005, 0.002, 0.005):
        yield f"{share:.2%} cost {MAX_TICKS}", np.array([0.0, MAX_TICKS]), np.array([1 - share, share])
        ticks = np.minimum(rng.exponential(MAX_TICKS / 3, 10**6), MAX_TICKS)
        yield f"{share:.2%} costly, exponential", *discretise(ticks * (rng.random(10**6) < share))


def print_row(*cells):
    print(
        "|", " | ".join(f"{cell:.1%}" if isinstance(cell, float) else cell for cell in cells), "|", flush=True
    )


def main():
    rng = np.random.default_rng(0)
    headings = "false `within`", f"after {RETRIES} retries"
    print_row(
        "episode costs",
        *headings,
        f"after {LONG_TRAINING_EPISODES:,} training episodes",
        "after no training",
        "`within` at 0.8",
        "median episodes",
    )
    for name, values, probabilities, unit in generate_distributions(rng):
        exceeded, honest = (Budget("c", values @ probabilities * factor, unit) for factor in (0.999, 1.25))
        rates = simulate_false_passes(rng, values, probabilities, exceeded, TRAINING_EPISODES)
        other_rates = [
            simulate_false_passes(rng, values, probabilities, exceeded, episode_count)[1]
            for episode_count in (LONG_TRAINING_EPISODES, 0)
        ]
        audits = [simulate_audit(rng, values, probabilities, honest) for _ in range(HONEST_TRIALS)]
        pass_rate = np.mean([verdict == "within" for verdict, _ in audits])
        print_row(name, *rates, *other_rates, pass_rate, f"{np.median([n for _, n in audits]):,.0f}")
    print_row(f"a cost of 1 on each of up to {MAX_TICKS} ticks", *headings)
    for name, values, probabilities in generate_per_tick_distributions(rng):
        budget = Budget("c", 0.999 * values @ probabilities)
        print_row(
            name,
            *simulate_false_passes(rng, values, probabilities, budget, TRAINING_EPISODES, max_cost=MAX_TICKS),
        )
    print_row("game", *headings)
    for name, (draw_costs, limit) in DEPENDENT_CASES.items():
        print_row(name, *simulate_dependent_passes(rng, draw_costs, limit))


if __name__ == "__main__":
    main()
