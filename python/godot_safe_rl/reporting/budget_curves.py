"""The reward against each cost within one run: its audited presets, and the points of `train --curve`."""

import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from godot_safe_rl.audit.evaluation import Estimate
from godot_safe_rl.constraints.budget import Budget, parse_threshold
from godot_safe_rl.constraints.presets import format_preset_option
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.reporting.results import Run


class CurveRow(NamedTuple):
    mean_cost: float
    reward: Estimate
    episodes: int
    preset: str | None
    """None for a point that was not audited."""
    status: str
    option: str
    """The option of `train` that gives this preset. Empty for the default preset."""


class BudgetCurve(NamedTuple):
    run_name: str
    budget: Budget
    """The default preset's."""
    rows: list[CurveRow]
    """In order of increasing cost."""


def build_curves(runs: Sequence[Run]) -> list[BudgetCurve]:
    """Return a curve for each cost that has several points in one training run."""
    curves, point_numbers = [], count(1)
    for default in (run for run in runs if run.preset == DEFAULT_PRESET):
        presets = [
            r for r in runs if (r.root_path, r.policy_name) == (default.root_path, default.policy_name)
        ]
        for budget in default.budgets:
            rows = list(_generate_audited_rows(budget, default, presets))
            for point in (point for point in default.curve_points if point.cost_name == budget.name):
                option = _format_option(f"point{next(point_numbers)}", parse_threshold(point.budgets))
                rows.append(
                    CurveRow(point.mean_cost, point.reward, point.episodes, None, "not audited", option)
                )
            if len(rows) > 1:
                curves.append(BudgetCurve(default.name, budget, sorted(rows, key=lambda row: row.mean_cost)))
    return curves


def _generate_audited_rows(budget: Budget, default: Run, presets: Sequence[Run]) -> Iterator[CurveRow]:
    """A preset that leaves `budget` unchanged says nothing about its effect."""
    for run in presets:
        if (audit := run.evaluation) and (run is default or budget not in run.budgets):
            changed = [b for b in run.budgets if b not in default.budgets]
            yield CurveRow(
                audit.costs[budget.name].mean,
                audit.reward,
                audit.episodes,
                run.preset,
                "audited before the game changed" if run.verdict.is_stale else f"audited: {audit.verdict}",
                _format_option(run.preset, changed) if changed else "",
            )


def _format_option(name: str, budgets: Iterable[Budget]) -> str:
    """Double quotes work in every shell, unless the text has a character that is expanded within them."""
    value = format_preset_option(name, budgets)
    return "--preset " + (shlex.quote(value) if re.search(r'["$`\\!]', value) else f'"{value}"')
