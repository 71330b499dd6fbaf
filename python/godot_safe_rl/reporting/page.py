"""The report as one HTML page, which needs no network and runs no script."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from godot_safe_rl.audit import summary
from godot_safe_rl.audit.opponents import tabulate_opponents
from godot_safe_rl.constraints.budget import format_number
from godot_safe_rl.reporting.budget_curves import build_curves
from godot_safe_rl.reporting.charts import Charts
from godot_safe_rl.reporting.results import Group, get_cost_names
from godot_safe_rl.reporting.tables import build_overview


def render_page(groups: Sequence[Group]) -> str:
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["format_number"] = format_number
    headings, rows = build_overview(groups)
    runs = [run for group in groups for run in group.runs]
    versions: dict[str, dict[str, None]] = {}
    for run in runs:
        for name, version in run.record.versions.items():
            versions.setdefault(name, {})[version] = None
    return templates.get_template("page.html").render(
        games=dict.fromkeys(run.game for run in runs),
        groups=groups,
        runs=runs,
        is_one_run=len({run.root_path for run in runs}) == 1,
        curves=build_curves(runs),
        tabulate_opponents=tabulate_opponents,
        headings=headings,
        rows=rows,
        names=get_cost_names(groups),
        charts=Charts(groups),
        versions=versions,
        summary=summary,
    )
