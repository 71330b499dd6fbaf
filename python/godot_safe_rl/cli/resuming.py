"""The changes that a command may make to a stored run's settings."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from godot_safe_rl.cli import display
from godot_safe_rl.constraints.budget import parse_caps, parse_threshold
from godot_safe_rl.errors import AgentLimitError, UsageError
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm
from godot_safe_rl.training.game_source import resolve_seed
from godot_safe_rl.training.run_audit import RunAuditor


def load_resumed_record(
    run_directory: RunDirectory, out: Path | None, requested: dict[str, Any]
) -> RunRecord:
    record = run_directory.load_record()
    path = run_directory.path.resolve()
    if (
        path.parent.name in ("policies", "presets")
        and ((parent_path := path.parents[1]) / "run.json").exists()
    ):
        raise UsageError(f"{run_directory.path} is a part of another run. Pass --resume {parent_path}.")
    changed_names = [name for name, value in requested.items() if getattr(record.settings, name) != value]
    # A cap is a statement about the game, which training does not use, so it can be corrected.
    changed_names = [
        name
        for name in changed_names
        if name not in ("cap", "steps") and requested[name] is not Algorithm.AUTO
    ]
    changed_names += ["out"] if out and out.resolve() != run_directory.path.resolve() else []
    if changed_names:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in changed_names)
        raise UsageError(f"--resume keeps the run's own settings. Leave out {flags}, or start a new run.")
    return record


def extend_run(run_directory: RunDirectory, steps: int) -> None:
    """Store `steps` as the run's new plan, and reopen it if it has finished."""
    if steps <= (completed_steps := run_directory.load_step_count()):
        raise UsageError(
            f"--steps is {steps:,}, but the run already has {completed_steps:,}. Give the new total."
        )
    for network in run_directory.list_networks():
        network.run_directory.reopen()
    _update_all_settings(run_directory, steps=steps)


def correct_caps(
    run_directory: RunDirectory, caps: tuple[str, ...], game: Path | None, godot: Path | None
) -> None:
    """Store `caps` with the run, and audit each finished policy again under them."""
    if policies := run_directory.list_policies():
        raise UsageError(
            f"{run_directory.path} has several policies. Correct a cap with "
            f"`evaluate --cap` and --policy-name, which is one of: {', '.join(policies)}."
        )
    runs = run_directory.list_presets().values()
    for run in runs:
        if (budgets := run.load_record().budgets) is not None:
            parse_caps(caps, parse_threshold(budgets))
    for run in runs:
        _update_settings(run, cap=caps)
        if run.load_final_evaluation():
            auditor, episodes = RunAuditor(run, game, godot), run.load_record().settings.episodes
            with display.show_audit_progress(auditor.source.name) as report_progress:
                evaluation = auditor.audit_policy(resolve_seed(None), report_progress, episodes, (), caps)
            run.save_result(run.load_policy(), evaluation)


def raise_agent_limit(run_directory: RunDirectory, error: AgentLimitError) -> None:
    """Store the game argument that makes room for every agent, or raise `error` if it did not help."""
    arguments = error.update_arguments(run_directory.load_record().settings.game_arg)
    print(f"The game spawned more agents. Restarting it with {error.game_argument}.", file=sys.stderr)
    _update_all_settings(run_directory, game_arg=arguments)


def _update_all_settings(run_directory: RunDirectory, **changes: Any) -> None:
    runs = (*(network.run_directory for network in run_directory.list_networks()), run_directory)
    for run in {run.path: run for run in runs}.values():
        _update_settings(run, **changes)


def _update_settings(run_directory: RunDirectory, **changes: Any) -> None:
    record = run_directory.load_record()
    run_directory.save_record(record.model_copy(update={"settings": replace(record.settings, **changes)}))
