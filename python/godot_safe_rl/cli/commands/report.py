from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from godot_safe_rl.errors import UsageError

if TYPE_CHECKING:
    from godot_safe_rl.storage.run_directory import RunDirectory


def report_runs(
    runs: Annotated[list[Path], Argument(help="Run directories, or their parents, such as `compare --out`.")],
    out: Annotated[
        list[Path] | None,
        Option(help="An .html page, or the numbers as .json or .csv. Repeatable.  [default: report.html]"),
    ] = None,
) -> None:
    """Write a report of runs, as one self-contained page or as data."""
    from godot_safe_rl.storage.run_directory import RunDirectory

    run_directories: dict[Path, RunDirectory] = {}
    for path in runs:
        record_paths = [] if (path / "run.json").exists() else sorted(path.glob("*/run.json"))
        for run in [record.parent for record in record_paths] or [path]:
            run_directories.setdefault(run.resolve(), RunDirectory(run))
    write_report(list(run_directories.values()), out or [Path("report.html")])


def write_report(run_directories: Sequence["RunDirectory"], output_paths: Sequence[Path]) -> None:
    from godot_safe_rl.cli import display
    from godot_safe_rl.reporting import page, tables
    from godot_safe_rl.reporting.results import group_runs
    from godot_safe_rl.storage import files

    renderers = {".html": page.render_page, ".json": tables.render_json, ".csv": tables.render_csv}
    for out in output_paths:
        if out.suffix.lower() not in renderers:
            raise UsageError(f"--out is {out}. Name an .html, .json or .csv file.")
        files.validate_output_path(out)
    groups = group_runs(run_directories)
    display.show_table(*tables.build_overview(groups))
    for out in output_paths:
        files.write_atomically(out, renderers[out.suffix.lower()](groups).encode())
        display.print_line(f"Wrote {out}.")
