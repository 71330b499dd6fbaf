from pathlib import Path
from typing import Annotated

from typer import Argument

from godot_safe_rl.cli import options
from godot_safe_rl.errors import UsageError


def list_runs(
    directory: Annotated[Path, Argument(help="A run directory, or the parent of several.")] = Path("runs"),
    as_json: options.Json = False,
) -> None:
    """List runs with their verdicts. A verdict is stale if the game has changed since the audit."""
    from godot_safe_rl.cli import display
    from godot_safe_rl.training.run_summary import summarise_runs

    if not directory.is_dir():
        raise UsageError(f"{directory} is not a directory. Name a run directory, or the parent of several.")
    result = summarise_runs(directory)
    if as_json:
        display.show_json(result)
        return
    rows = [
        [
            run.path.name,
            f"{run.steps:,}",
            "finished" if run.is_finished else "unfinished",
            run.error or run.verdict + " (stale)" * run.is_stale,
        ]
        for run in result.runs
    ]
    display.show_table(["run", "steps", "training", "verdict"], rows)
