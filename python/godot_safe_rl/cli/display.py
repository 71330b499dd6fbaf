"""Terminal output of the commands."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeRemainingColumn
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from godot_safe_rl.audit import summary
from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.opponents import tabulate_opponents
from godot_safe_rl.constraints.budget import Budget, Unit, format_number
from godot_safe_rl.constraints.diagnosis import Finding
from godot_safe_rl.storage.settings import Settings
from godot_safe_rl.training.events import events
from godot_safe_rl.training.progress import write_progress_event

# Names come from the user's game, so nothing is read as markup.
_console = Console(markup=False, emoji=False, highlight=False)
_VERDICT_COLOURS = {"within": "green", "over": "red", "undecided": "yellow"}


def print_line(text: str) -> None:
    _console.print(text, soft_wrap=True)


def show_json(result: BaseModel) -> None:
    data = result.model_dump(mode="json")
    if events.is_open:
        events.write("result", value=data)
    else:
        print(json.dumps(data))


def show_plan(
    settings: Settings, budgets: Sequence[Budget], agents: int, run_path: Path, completed_steps: int
) -> None:
    limits = ", ".join(f"{budget.name} {budget.format_limit()}" for budget in budgets) or "none"
    duration = "until it stops improving" if settings.steps is None else f"for {settings.steps:,} steps"
    print_line(f"Training {settings.algo.value} {duration}, with {agents} agents and seed {settings.seed}.")
    print_line(f"Budgets: {limits}. Run directory: {run_path}")
    if completed_steps:
        print_line(f"Resuming at step {completed_steps:,}.")


def show_resume_command(run_path: Path) -> None:
    command = format_command("godot-safe-rl", "train", "--resume", str(run_path))
    print(
        f"Training stopped. {run_path} has its latest policy, not audited. To carry on:\n  {command}",
        file=sys.stderr,
    )


@contextmanager
def show_training_progress(
    completed_steps: int | Mapping[str, int],
) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yield a callback that shows a status: live in a terminal, and as about ten lines in a log.

    With several policies, `completed_steps` is by policy name, and each status has a `policy_name`.
    """
    if events.is_open:
        yield write_progress_event
        return
    start_time = time.monotonic()
    start_steps = {"": completed_steps} if isinstance(completed_steps, int) else dict(completed_steps)
    logged_steps = dict(start_steps)
    panels: dict[str, Group] = {}

    def report_progress(status: dict[str, Any]) -> None:
        name = "" if isinstance(completed_steps, int) else status["policy_name"]
        steps, total_steps = status["steps"], status["total"]
        speed = (steps - start_steps[name]) / (time.monotonic() - start_time)
        minutes, seconds = divmod(round(max(0, total_steps - steps) / speed), 60)
        parts = [
            f"{name and f'{name}: '}{steps:,} steps, {speed:,.0f} steps/s, {status['phase']}, "
            f"about {minutes}:{seconds:02} left",
            f"reward {format_number(status['reward'])}",
        ]
        for cost_name, cost in status["costs"].items():
            comparison = Budget.from_status(cost_name, cost).format_comparison(cost["mean"])
            parts.append(f"{cost_name} {comparison}, λ {format_number(cost['lambda'])}")
        if _console.is_terminal:
            panels[name] = Group(ProgressBar(total_steps, steps, width=50), Text("\n" + "\n".join(parts)))
            live.update(Group(*panels.values()))
        elif steps - logged_steps[name] >= total_steps / 10 or logged_steps[name] < total_steps <= steps:
            logged_steps[name] = steps
            print_line(" | ".join(parts))

    with Live(console=_console, refresh_per_second=4) as live:
        yield report_progress


@contextmanager
def show_sweep_progress(run_count: int, steps: int) -> Iterator[Callable[[str, int | None], None]]:
    """Yield a thread-safe callback that takes a run's name and steps, or None once it has finished."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeRemainingColumn()
    progress = Progress(*columns, console=_console, transient=True, disable=not _console.is_terminal)
    overall_task, lock = progress.add_task("all runs", total=run_count * steps), threading.Lock()
    tasks: dict[str, TaskID] = {}
    steps_by_run: dict[str, int] = {}
    finished_counter = itertools.count(1)

    def report_progress(name: str, completed_steps: int | None) -> None:
        with lock:
            if name not in tasks:
                tasks[name] = progress.add_task(name, total=steps)
            steps_by_run[name] = steps if completed_steps is None else min(completed_steps, steps)
            progress.update(tasks[name], completed=steps_by_run[name], visible=completed_steps is not None)
            progress.update(overall_task, completed=sum(steps_by_run.values()))
            if completed_steps is None:
                print_line(f"Finished {name} ({next(finished_counter)} of {run_count}).")

    with progress:
        yield report_progress


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> None:
    table = Table(*(Column(Text(heading), overflow="fold") for heading in headings), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*row)
    _console.print(table)


def show_evaluation(result: Evaluation) -> None:
    reward = result.reward
    rows: list[list[str | Text]] = [
        ["reward", format_number(reward.mean), f"{format_number(reward.low)} to {format_number(reward.high)}"]
    ]
    tail_rows = []
    for budget, cost in zip(result.budgets, result.costs.values(), strict=True):
        mean, low, high = (format_number(value, cost.unit) for value in (cost.mean, cost.low, cost.high))
        verdict = Text(cost.verdict_label, _VERDICT_COLOURS[cost.verdict])
        rows.append([budget.name, mean, f"{low} to {high}", budget.format_limit(), verdict])
        if tail := cost.tail:
            shares = cost.violation_rate, tail.share_with_cost, tail.share_over_budget
            amounts = tail.percentile_95, tail.worst_5_percent_mean, tail.worst
            tail_rows.append(
                [
                    budget.name,
                    *(format_number(x, Unit.SHARE_OF_STEPS) for x in shares),
                    *map(format_number, amounts),
                ]
            )
    show_table(["per episode", "mean", "95% interval", "budget", "verdict"], rows)
    if tail_rows:
        share_headings = "steps\nwith any", "episodes\nwith any", "episodes\npast limit"
        show_table(["cost", *share_headings, "95% no\nworse than", "worst 5%\nmean", "worst"], tail_rows)
    if result.opponents:
        show_table(*tabulate_opponents(result))
    inference_note = ", run by the game" if result.in_game else ""
    step_note = "" if result.policy_steps is None else f" of the policy from step {result.policy_steps:,},"
    stored_count = result.episodes - (result.new_episodes or result.episodes)
    print_line(
        f"{result.episodes:,} episodes{step_note} with {result.action_mode} actions{inference_note}, "
        f"from seed {result.seed}{f' and {stored_count:,} of them from earlier audits' * (stored_count > 0)}."
    )
    print_line(summary.describe_verdict(result))
    for note in (*summary.generate_warnings(result), *summary.generate_caveats(result)):
        print_line(note)


@contextmanager
def show_audit_progress(game_name: str) -> Iterator[Callable[[int], None]]:
    """Yield a callback that takes the episodes played. It writes to stderr, which keeps `--json` clean."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False)
    console.print(f"Auditing on {game_name}.", soft_wrap=True)
    text = Text()

    def report_progress(episode_count: int) -> None:
        text.plain = f"{episode_count:,} episodes"
        events.write_throttled("audit", episodes=episode_count)

    events.write("audit", episodes=0)
    with Live(text, console=console, transient=True) if console.is_terminal else nullcontext():
        yield report_progress


def show_next_steps(
    run_path: Path,
    findings: Sequence[Finding],
    *,
    is_godot: bool,
    has_failed: bool,
    can_export: bool = True,
    step_count: int = 0,
) -> None:
    """`step_count` is the steps that the run has trained for."""
    if has_failed:
        print_line("\nNo policy was shown to hold every budget.")
    if has_failed and not findings:
        steps = ["--steps", str(2 * step_count)] if step_count else []
        command = format_command("godot-safe-rl", "train", "--resume", str(run_path), *steps)
        print_line(f"Loosen a budget, or train for longer:\n  {command}")
    for finding in findings:
        print_line(f"\n{finding.message}")
    print_line("\nNext:")
    commands = [["watch"]] * is_godot + [["evaluate"], ["report"]]
    commands += [["export", "--out", "policy.json"]] * (is_godot and can_export and not has_failed)
    for command, *options in commands:
        print_line(f"  {format_command('godot-safe-rl', command, str(run_path), *options)}")
    print_line(f"  {format_command('godot-safe-rl', 'tensorboard', str(run_path))}")


def format_command(program: str, *arguments: str) -> str:
    """Return a shell command. Under `make`, `program` is in a virtual environment that is not on PATH."""
    sibling_program = shutil.which(program, path=Path(sys.executable).parent)
    if sibling_program and shutil.which(program) != sibling_program:
        path = Path(sibling_program)
        program = str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([program, *arguments])
