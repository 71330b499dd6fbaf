"""Plays random actions, to check a game's integration before a long run."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

from pydantic import BaseModel

from godot_safe_rl.audit import isolation
from godot_safe_rl.audit.probes import Timing, is_deterministic, measure_step_time
from godot_safe_rl.audit.random_play import RandomPlay
from godot_safe_rl.backends.episode_watchdog import get_time_limit_advice
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.constraints.budget import (
    TOTAL,
    Budget,
    Direction,
    Unit,
    find_missing_costs,
    format_missing_cost,
    format_number,
)
from godot_safe_rl.defaults import CHECK_SECONDS
from godot_safe_rl.specs.interface import Interface

EARLY_WARNING_SECONDS = 3.0
ALONE_SECONDS = 5.0


class CostCheck(BaseModel):
    budget: float | None
    unit: Unit
    direction: Direction = Direction.AT_MOST
    mean: float
    """In the budget's unit."""
    violation_rate: float


class ObservationRange(BaseModel):
    low: list[float]
    high: list[float]


class IsolationCheck(BaseModel):
    alone_episodes: int = 0
    differences: list[isolation.Difference] = []
    skip_reason: str | None = None
    """Why one agent was not compared with many."""


class CheckResult(BaseModel):
    verdict: Literal["ready", "warnings", "not_ready"]
    """`not_ready` means that no episode ended, and that the game declares no time limit."""
    interface: Interface
    agents: int
    episodes: int
    unfinished_episodes: int
    """Those of `episodes` that were in progress when the time ran out. They count as far as they got."""
    observations: dict[str, ObservationRange]
    episode_steps: float
    shortest_episode: int
    longest_episode: int
    truncated_share: float
    reward: float
    costs: dict[str, CostCheck]
    seed_repeats: bool | None
    """None for a game that cannot be relaunched."""
    isolation: IsolationCheck
    steps_per_second: float
    timing: Timing
    warnings: list[str]


def check_game(
    games: GameGroup,
    budgets: list[Budget],
    episodes: int,
    seed: int,
    *,
    max_seconds: float = CHECK_SECONDS,
    launch_alone: Callable[[], GameGroup] | None = None,
    set_status: Callable[[str], None] = lambda _: None,
    report_early_warning: Callable[[str], None] = lambda _: None,
) -> CheckResult:
    """Play `episodes` at random, for at most `max_seconds`, and then run the shorter checks.

    :param launch_alone: Launches the same game with one agent, and with `seed`.
    :param report_early_warning: Receives the warnings that hold so far, once, if play is slow.
    """
    with_total = any(budget.name == TOTAL for budget in budgets)
    play = RandomPlay(games, episodes, with_total=with_total)
    has_reported = False

    def report_progress(elapsed: float) -> None:
        nonlocal has_reported
        finished_count = min(play.finished_count, episodes)
        set_status(f"Playing at random: step {play.step_count:,}, {finished_count} of {episodes} episodes")
        if elapsed >= EARLY_WARNING_SECONDS and play.has_started and not has_reported:
            has_reported = True
            for warning in _generate_play_warnings(play, budgets):
                report_early_warning(warning)

    play.run(seed, max_seconds, report_progress)
    set_status("Looking for each budget's cost")
    games.validate_costs(budget.name for budget in budgets)
    findings, is_endless = list(_generate_play_warnings(play, budgets)), _is_endless(play)
    set_status("Timing a step")
    seconds, timing = measure_step_time(games, seed)
    set_status("Checking that a seed repeats")
    seed_repeats = is_deterministic(games, seed)
    set_status("Comparing one agent with many")
    isolation_check = _check_isolation(play, launch_alone, seed, with_total=with_total)

    unfinished_count = 0 if play.is_complete else games.num_envs
    if unfinished_count:
        findings.append(
            f"Play was cut off after {max_seconds:g} s with {unfinished_count} episodes unfinished, so "
            "the figures per episode are too low. Raise --seconds to play them whole."
        )
    if seed_repeats is False:
        findings.append(
            "One seed gave two different trajectories. Look for randomize(), or an unseeded generator."
        )
    if isolation_check.differences:
        findings.append(_describe_differences(isolation_check.differences, games.num_envs))
    results = play.get_episodes()
    return CheckResult(
        verdict="not_ready" if is_endless else "warnings" if findings else "ready",
        interface=games.interface,
        agents=games.num_envs,
        episodes=len(results),
        unfinished_episodes=unfinished_count,
        observations={
            name: ObservationRange(low=low.tolist(), high=high.tolist())
            for name, (low, high) in play.observation_ranges.items()
        },
        episode_steps=results.lengths.mean(),
        shortest_episode=results.lengths.min(),
        longest_episode=results.lengths.max(),
        truncated_share=results.truncated.mean(),
        reward=results.rewards.mean(),
        costs=_summarise_costs(play, budgets),
        seed_repeats=seed_repeats,
        isolation=isolation_check,
        steps_per_second=games.num_envs / seconds,
        timing=timing,
        warnings=findings,
    )


def _summarise_costs(play: RandomPlay, budgets: list[Budget]) -> dict[str, CostCheck]:
    results = play.get_episodes()
    budgets_by_name = {budget.name: budget for budget in budgets}

    def summarise_cost(name: str) -> CostCheck:
        budget = budgets_by_name.get(name)
        unit = budget.unit if budget else Unit.PER_EPISODE
        return CostCheck(
            budget=budget.limit if budget else None,
            unit=unit,
            direction=budget.direction if budget else Direction.AT_MOST,
            mean=results.compute_mean_cost(name, unit),
            violation_rate=results.compute_mean_cost(name, Unit.SHARE_OF_STEPS),
        )

    return {name: summarise_cost(name) for name in results.costs}


def _is_endless(play: RandomPlay) -> bool:
    # The margin is for the steps that an agent waits for its reset.
    return not play.finished_count and not play.step_count <= 2 * play.games.read_step_limit(0) < math.inf


def _generate_play_warnings(play: RandomPlay, budgets: list[Budget]) -> Iterator[str]:
    spec, names = play.games.spec, [budget.name for budget in budgets]
    results, costs = play.get_episodes(), _summarise_costs(play, budgets)
    if _is_endless(play):
        yield (
            f"No episode has ended in {play.step_count:,} steps, and a budget needs episodes that end. "
            f"{get_time_limit_advice(spec)}"
        )
    if not costs:
        yield f"The game sent no cost. {spec.cost_hint or 'Add a cost node, or call add_cost().'}"
    else:
        yield from (format_missing_cost(name, costs) for name in find_missing_costs(names, costs))
    for name, cost in costs.items():
        if cost.violation_rate == 0:
            yield f"The cost {name!r} never fired. Check that it can: random play may just miss it."
        if cost.violation_rate == 1 and cost.direction is Direction.AT_MOST:
            yield f"The cost {name!r} fired on every step. Check that an agent can avoid it."
        if cost.budget is None and TOTAL not in names:
            yield f"The cost {name!r} has no budget, so training will ignore it."
    if not (results.rewards.any() or any(budget.is_lower_bound for budget in budgets)):
        yield "No episode earned a reward."
    if all((low == high).all() for low, high in play.observation_ranges.values()):
        yield "No observation ever changed, so the agent is blind."
    if play.finished_count and results.lengths.max() == 1:
        yield "Every episode ended on its first step. Check what sets `done`."


def _check_isolation(
    play: RandomPlay, launch_alone: Callable[[], GameGroup] | None, seed: int, *, with_total: bool
) -> IsolationCheck:
    if launch_alone is None:
        return IsolationCheck(skip_reason="the game was not launched")
    if max(play.games.agent_counts) == 1:
        return IsolationCheck(skip_reason="each process has one agent")
    episode_count = len(play.get_whole_episodes())
    if episode_count < isolation.MIN_EPISODES:
        return IsolationCheck(skip_reason="too few episodes ended")
    with launch_alone() as games:
        if games.launch_agent_count > 1:
            return IsolationCheck(skip_reason="the game does not read --agents=N")
        alone = RandomPlay(games, min(episode_count, isolation.MAX_EPISODES), with_total=with_total)
        alone.run(seed + 1, ALONE_SECONDS, lambda _: None)
    if alone.finished_count < isolation.MIN_EPISODES:
        return IsolationCheck(skip_reason=f"too few episodes ended in {ALONE_SECONDS:g} s")
    differences = isolation.find_differences(alone.get_whole_episodes(), play.get_whole_episodes(), seed)
    return IsolationCheck(alone_episodes=alone.finished_count, differences=differences)


def _describe_differences(differences: list[isolation.Difference], agent_count: int) -> str:
    means = "; ".join(
        f"{item.measure} {format_number(item.alone)} alone, "
        f"{format_number(item.among_many)} among {agent_count}"
        for item in differences
    )
    return (
        f"An agent's episodes differ with the number of agents: {means}. Look for state that arenas share, "
        "such as an autoload, a static variable, a resource or a group, and for state that a reset keeps."
    )
