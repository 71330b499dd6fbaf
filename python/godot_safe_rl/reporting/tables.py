"""A report's results, as a table, as JSON and as CSV."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from godot_safe_rl.constraints.budget import Unit, format_number
from godot_safe_rl.reporting.results import Group, get_cost_names
from godot_safe_rl.specs.step import Array


def build_overview(groups: Sequence[Group]) -> tuple[list[str], list[list[str]]]:
    """Headings, and a row for each group: the mean over its seeds' audits, and their range."""
    names = get_cost_names(groups)
    rows = []
    for group in groups:
        units = {name: budget.unit for name, budget in group.budgets.items()}
        costs = [
            _format_mean_and_range(group.get_mean_costs(name), units.get(name, Unit.PER_EPISODE))
            for name in names
        ]
        within_count = sum(run.is_within_budgets for run in group.runs)
        within = f"{within_count} of {len(group.runs)}" if units else "no budget"
        if stale_count := sum(run.verdict.is_stale for run in group.runs):
            within += f" ({stale_count} audited before the game changed)"
        rows.append([group.label, _format_mean_and_range(group.get_mean_rewards()), *costs, within])
    return ["method", "reward", *names, "within"], rows


def render_json(groups: Sequence[Group]) -> str:
    runs = [
        {
            "run": run.name,
            "group": group.label,
            "preset": run.preset,
            **run.record.model_dump(mode="json", exclude={"format", "relative_game"}),
            "game": run.game,
            "settings": asdict(run.record.settings) | {"start_from": run.source_run_name},
            "audit": run.evaluation and run.evaluation.model_dump(mode="json"),
            "audit_is_stale": run.verdict.is_stale,
            "curve": [point.model_dump(mode="json") for point in run.curve_points],
            "diagnosis": [asdict(finding) for finding in run.findings],
        }
        for group in groups
        for run in group.runs
    ]
    return json.dumps({"runs": runs}, indent=2, ensure_ascii=False)


def render_csv(groups: Sequence[Group]) -> str:
    """A row for each budget of each run. The byte-order mark tells a spreadsheet that it is UTF-8."""
    rows = []
    for group in groups:
        for run in group.runs:
            settings, audit = run.record.settings, run.evaluation
            row = {"run": run.name, "group": group.label, "method": settings.method, "seed": settings.seed}
            if audit:
                row |= {"episodes": audit.episodes, "action_mode": audit.action_mode}
                row |= {"audit_is_stale": run.verdict.is_stale}
                row |= {f"reward_{key}": value for key, value in audit.reward}
            costs = [(n, c.model_dump(mode="json")) for n, c in audit.costs.items()] if audit else []
            cost_rows = [row | {"cost": name, **(cost.pop("tail") or {}), **cost} for name, cost in costs]
            rows += cost_rows or [row]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _escape_formula(value) for key, value in row.items()} for row in rows)
    return "\ufeff" + text.getvalue()


def _escape_formula(value: Any) -> Any:
    """A spreadsheet would run a name such as "=1+1" as a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")) else value


def _format_mean_and_range(values: Array, unit: Unit = Unit.PER_EPISODE) -> str:
    if len(values) == 0:
        return "not audited"
    mean, low, high = (format_number(value, unit) for value in (values.mean(), values.min(), values.max()))
    return mean if len(values) == 1 else f"{mean} ({low} to {high})"
