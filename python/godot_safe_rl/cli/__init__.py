"""The `godot-safe-rl` command. Each command defers its slow imports until it runs."""

import atexit
import gc
import io
import sys
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from typing import Annotated

import typer

from godot_safe_rl.cli.commands import (
    check,
    compare,
    engine,
    evaluate,
    export,
    gridworld,
    init,
    report,
    runs,
    tensorboard,
    train,
    watch,
)
from godot_safe_rl.errors import SafeRLError, UsageError
from godot_safe_rl.training.events import events
from godot_safe_rl.training.interrupts import interrupts
from godot_safe_rl.version import VERSION

# Python's own status for these is 1, which here means that a budget was not shown to hold.
_CRASH_STATUS = 4
_CLOSED_PIPE_STATUS = 141

app = typer.Typer(
    help="Safe reinforcement learning for Godot 4: the most reward within a stated cost budget.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train_policy,
    "evaluate": evaluate.evaluate_run,
    "check": check.check_game,
    "watch": watch.watch_run,
    "export": export.export_run,
    "compare": compare.compare_methods,
    "report": report.report_runs,
    "runs": runs.list_runs,
    "tensorboard": tensorboard.serve_tensorboard,
    "gridworld": gridworld.run_gridworld,
    "init": init.init_project,
    "engine": engine.locate_engine,
}
for name, command in _COMMANDS.items():
    app.command(name)(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"godot-safe-rl {VERSION}")
        raise typer.Exit


@app.callback()
def _parse_global_options(
    _version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
    is_piped: Annotated[
        bool,
        typer.Option("--piped", help="Write JSON events to stdout, and stop when stdin has data or closes."),
    ] = False,
) -> None:
    if is_piped:
        events.open()


def main() -> None:
    # Garbage collection of PyTorch's modules, during import and at exit, would add over a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Each launch of a game repeats its warnings, and Python forgets a shown one whenever a filter changes.
    print_once = cache(_print_warning)
    warnings.showwarning = lambda message, *_, **__: print_once(str(message))
    interrupts.install()
    for stream in (sys.stdout, sys.stderr):
        # On Windows, a pipe's encoding cannot represent λ.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    status, error_message = _run_command()
    if error_message:
        print(f"Error: {error_message}", file=sys.stderr)
    events.write("exit", status=status, error=error_message)
    sys.exit(status)


def _print_warning(message: str) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _run_command() -> tuple[int, str | None]:
    """Return the exit status, and the message of an error that has not been printed."""
    try:
        app(prog_name="godot-safe-rl")
    except SafeRLError as error:
        return error.exit_status, str(error)
    except (OSError, MemoryError) as error:
        return UsageError.exit_status, str(error) or "Out of memory."
    except ImportError as error:
        return UsageError.exit_status, f"{sys.executable} cannot import a dependency: {error}"
    except SystemExit as exit_request:
        # Typer and Rich exit with 1 on a closed pipe, and Typer on an EOFError too.
        if exit_request.code == 1 and isinstance(exit_request.__context__, BrokenPipeError):
            return _CLOSED_PIPE_STATUS, None
        if isinstance(exit_request.__context__, typer.Abort) or isinstance(exit_request.code, str):
            return _report_crash()
        return exit_request.code or 0, None
    except Exception:
        return _report_crash()
    return 0, None


def _report_crash() -> tuple[int, str]:
    traceback.print_exc()
    return _CRASH_STATUS, "godot-safe-rl failed unexpectedly. Please report the traceback above."
