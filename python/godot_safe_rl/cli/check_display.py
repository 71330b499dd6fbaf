"""Terminal output of `check`."""

import textwrap
from collections.abc import Sequence

from godot_safe_rl.audit.check import CheckResult
from godot_safe_rl.cli.display import format_command, print_line, show_table
from godot_safe_rl.constraints.budget import Budget, format_number


def show_check(result: CheckResult, train_arguments: Sequence[str]) -> None:
    """`train_arguments` select the same game and budgets in the suggested `train` command."""
    print_line(f"{result.agents} agents, with {result.interface}.")
    mask_names = {spec.name for spec in result.interface.observations if spec.is_mask}
    for name, value_range in result.observations.items():
        constant_indices = [
            index
            for index, (low, high) in enumerate(zip(value_range.low, value_range.high, strict=True))
            if low == high and name not in mask_names
        ]
        indices = textwrap.shorten(str(constant_indices)[1:-1], 60)
        noun = "index" if len(constant_indices) == 1 else "indices"
        note = f" Entries that never changed: {noun} {indices}." if constant_indices else ""
        print_line(
            f"{name} ranged from {format_number(min(value_range.low))} "
            f"to {format_number(max(value_range.high))}.{note}"
        )
    unfinished_share = result.unfinished_episodes / result.episodes
    ended_share = max(0, 1 - result.truncated_share - unfinished_share)
    print_line(
        f"{result.episodes} episodes of random play earned {format_number(result.reward)} on average, in "
        f"{format_number(result.episode_steps)} steps "
        f"({result.shortest_episode:,} to {result.longest_episode:,}). "
        f"{result.truncated_share:.0%} ran out of time, and the game ended {ended_share:.0%}."
        + (f" {unfinished_share:.0%} were unfinished." if unfinished_share else "")
    )
    timing = result.timing
    print_line(
        f"{result.steps_per_second:,.0f} steps/s: {timing.game:.0%} of the time in the game, "
        f"{timing.socket:.0%} on the socket and {timing.python:.0%} in Python."
    )
    if result.seed_repeats is not False:
        print_line(
            "A seed repeats."
            if result.seed_repeats
            else "Only a launched game can show whether a seed repeats."
        )
    if result.isolation.skip_reason:
        print_line(f"One agent was not compared with many: {result.isolation.skip_reason}.")
    elif not result.isolation.differences:
        print_line(
            f"No difference between one agent and {result.agents} showed in "
            f"{result.isolation.alone_episodes} episodes."
        )
    rows = [
        [
            name,
            format_number(cost.mean, cost.unit),
            "none"
            if cost.budget is None
            else Budget(name, cost.budget, cost.unit, cost.direction).format_limit(),
            f"{cost.violation_rate:.2%}",
        ]
        for name, cost in result.costs.items()
    ]
    show_table(["cost", "mean", "budget", "steps with any"], rows)
    for warning in result.warnings:
        print_line(f"Warning: {warning}")
    _show_verdict(result, train_arguments)


def _show_verdict(result: CheckResult, train_arguments: Sequence[str]) -> None:
    if result.verdict == "not_ready":
        print_line("Verdict: not ready to train.\nNext: make the episodes end, and run `check` again.")
        return
    if not result.costs:
        print_line("Verdict: the game runs, but has no cost to limit.\nNext: add one, and run `check` again.")
        return
    print_line(
        "Verdict: ready to train."
        if result.verdict == "ready"
        else "Verdict: the game runs. Read the warnings above before you train."
    )
    # A budget of half of random play's cost is only a starting point.
    is_unbudgeted = all(cost.budget is None for cost in result.costs.values())
    suggested_budgets = [
        f"--budget={name}={float(f'{cost.mean / 2:.2g}'):g}"
        for name, cost in result.costs.items()
        if is_unbudgeted
    ]
    print_line("Next, with budgets of your own in place of these:" if is_unbudgeted else "Next:")
    print_line(f"  {format_command('godot-safe-rl', 'train', *train_arguments, *suggested_budgets)}")
