"""A report's charts, each as SVG."""

import io
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullFormatter

from godot_safe_rl.audit.records import QUANTILES
from godot_safe_rl.constraints.budget import Unit
from godot_safe_rl.reporting.budget_curves import BudgetCurve
from godot_safe_rl.reporting.results import Group
from godot_safe_rl.specs.step import Array

_MAX_CURVE_POINTS = 150
_MAP_BIN_COUNT = 24
_STYLE: Any = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
}
_PALETTE = ("#7f7f7f", "#e6ab02", "#e6701b", "#8c564b", "#9467bd", "#1f77b4", "#1b9e77", "#e377c2", "#17becf")
_AUDITED_COLOUR, _BUDGET_COLOUR = "#1f77b4", "#d62728"
_UNIT_LABELS = {
    Unit.PER_EPISODE: "per episode",
    Unit.SHARE_OF_STEPS: "share of steps",
    Unit.SHARE_OF_EPISODES: "share of episodes",
}


class Charts:
    """Each method returns an SVG element, or "" if no run has the data for it."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._groups = groups
        group_count = len(groups)
        colormap_colours = [
            to_hex(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, group_count))
        ]
        self.colours = (
            colormap_colours
            if group_count > len(_PALETTE)
            else _PALETTE[:group_count]
            if group_count > 1
            else ["#1f77b4"]
        )

    def draw_reward(self) -> str:
        return self._draw_curves("Episode reward in training", "rollout/ep_rew_mean")

    def draw_rating(self) -> str:
        return self._draw_curves("Elo rating in self-play", "self_play/rating")

    def draw_cost(self, name: str) -> str:
        return self._draw_curves(f"Cost, {self._get_unit_label(name)}", "ep_cost_mean", name, has_budget=True)

    def draw_violation_rate(self, name: str) -> str:
        return self._draw_curves("Share of steps with any", "violation_rate", name)

    def draw_multiplier(self, name: str) -> str:
        return self._draw_curves("λ, in reward per unit of cost", "lambda", name)

    def draw_cost_distribution(self, name: str) -> str:
        with _create_chart("Audited episodes that cost at most…") as chart:
            for group, colour in zip(self._groups, self.colours, strict=True):
                if details := group.get_cost_details(name):
                    costs = np.sort(np.concatenate([detail.quantiles for detail in details]))
                    chart.axes.plot(np.quantile(costs, QUANTILES), QUANTILES, color=colour)
            self._mark_budgets(chart.axes, "x", name, per_episode_only=True)
            chart.axes.set(xlabel="an episode's cost", ylabel="share of episodes")
        return chart.svg

    def draw_pareto_front(self, name: str) -> str:
        with _create_chart("Pareto front of the audits") as chart:
            means = []
            for group, colour in zip(self._groups, self.colours, strict=True):
                if len(costs := group.get_mean_costs(name)):
                    means.append((costs.mean(), group.get_mean_rewards().mean()))
                    chart.axes.plot(
                        costs, group.get_mean_rewards(), ".", color=colour, alpha=0.6, clip_on=False
                    )
                    chart.axes.plot(*means[-1], "o", color=colour, clip_on=False)
            if means:
                sign = next(group.budgets[name].sign for group in self._groups if name in group.budgets)
                front = np.transpose(compute_pareto_front(means, sign))
                chart.axes.step(*front, where="post", color="0.7", lw=1, zorder=0)
            self._mark_budgets(chart.axes, "x", name)
            chart.axes.set(xlabel=f"{name}, {self._get_unit_label(name)}", ylabel="reward")
        return chart.svg

    def draw_budget_curve(self, curve: BudgetCurve) -> str:
        budget, points = curve.budget, [(row.mean_cost, row.reward.mean) for row in curve.rows]
        with _create_chart(f"Reward against {budget.name}", size=(4.8, 3.2)) as chart:
            axes = chart.axes
            axes.plot(*np.transpose(compute_pareto_front(points, budget.sign)), color="0.7", lw=1, zorder=0)
            markers = {}
            for row, point in zip(curve.rows, points, strict=True):
                colour, fill = (_AUDITED_COLOUR, _AUDITED_COLOUR) if row.preset else ("0.4", "white")
                axes.vlines(row.mean_cost, row.reward.low, row.reward.high, colour, lw=1)
                label = "audited" if row.preset else "not audited"
                (markers[label],) = axes.plot(*point, "o", color=colour, mfc=fill, clip_on=False)
                if row.preset:
                    axes.annotate(row.preset, point, (5, -11), textcoords="offset points", color=colour)
            markers["default budget"] = axes.axvline(budget.limit, color=_BUDGET_COLOUR, ls="--", lw=1)
            axes.legend(markers.values(), markers, frameon=False)
            _set_axis_scale(axes, "x", budget.limit or 1)
            axes.set(xlabel=f"{budget.name}, {_UNIT_LABELS[budget.unit]}", ylabel="reward")
        return chart.svg

    def draw_location_maps(self, name: str) -> list[tuple[str, str]]:
        """A labelled map for each group, all on one scale. In 3D, it shows the two axes that vary most."""
        points_by_label = {
            g.label: [(*p, 0)[:3] for d in g.get_cost_details(name) for p in d.places] for g in self._groups
        }
        points_by_label = {label: points for label, points in points_by_label.items() if points}
        if not points_by_label:
            return []
        all_points = np.concatenate(list(points_by_label.values()))
        x_axis, y_axis = plotted_axes = np.sort(np.argsort(-all_points.std(axis=0), kind="stable")[:2])
        low, high = all_points[:, plotted_axes].min(axis=0), all_points[:, plotted_axes].max(axis=0)
        half_width = float((high - low).max()) / 2 or 1
        bounds = [(centre - half_width, centre + half_width) for centre in (low + high) / 2]
        is_2d = not all_points[:, 2].any()
        maps = []
        for label, points in points_by_label.items():
            x_values, y_values = np.array(points)[:, plotted_axes].T
            counts, x_edges, y_edges = np.histogram2d(x_values, y_values, _MAP_BIN_COUNT, bounds)
            with _create_chart("", size=(2.1, 2.1)) as chart:
                extent = x_edges[0], x_edges[-1], y_edges[0], y_edges[-1]
                chart.axes.imshow(
                    counts.T, "Reds", origin="lower", extent=extent, interpolation="none", vmin=0
                )
                chart.axes.set(xlabel="xyz"[x_axis], ylabel="xyz"[y_axis])
                # As the editor shows it: y runs down in 2D, and z does from above.
                chart.axes.yaxis.set_inverted(bool(is_2d or y_axis == 2))
            maps.append((label, chart.svg))
        return maps

    def _draw_curves(self, title: str, tag: str, name: str | None = None, *, has_budget: bool = False) -> str:
        with _create_chart(title) as chart:
            for group, colour in zip(self._groups, self.colours, strict=True):
                if curves := [c for run in group.runs if (c := run.get_curve(tag, name)) is not None]:
                    steps, values = _resample_curves(curves)
                    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
                    chart.axes.plot(
                        steps,
                        np.nanmean(values, axis=0),
                        "." if len(steps) == 1 else "-",
                        color=colour,
                        lw=1.2,
                    )
                    chart.axes.fill_between(steps, low, high, color=colour, alpha=0.2, lw=0)
            chart.axes.set_xlabel("steps")
            chart.axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            if name is not None and has_budget:
                self._mark_budgets(chart.axes, "y", name)
            elif name is not None and chart.axes.lines:
                final_values = [
                    value for line in chart.axes.lines if (value := np.asarray(line.get_ydata())[-1]) > 0
                ]
                _set_axis_scale(
                    chart.axes, "y", max(min(final_values, default=1), max(final_values, default=1) / 1000)
                )
        return chart.svg

    def _get_unit_label(self, name: str) -> str:
        units = (group.budgets[name].unit for group in self._groups if name in group.budgets)
        return " or ".join(dict.fromkeys(_UNIT_LABELS[unit] for unit in units))

    def _mark_budgets(self, axes: Axes, axis: str, name: str, *, per_episode_only: bool = False) -> None:
        if not axes.lines:
            return
        budgets = [group.budgets[name] for group in self._groups if name in group.budgets]
        limits = {b.limit for b in budgets if b.unit is Unit.PER_EPISODE or not per_episode_only}
        for limit in limits:
            (axes.axvline if axis == "x" else axes.axhline)(limit, color=_BUDGET_COLOUR, ls="--", lw=1)
        _set_axis_scale(axes, axis, min(limits - {0}, default=1))


def compute_pareto_front(points: Sequence[tuple[float, float]], sign: int = 1) -> list[tuple[float, float]]:
    """The (cost, reward) pairs that are not dominated, from the best cost. `sign` is `Budget.sign`."""
    front: list[tuple[float, float]] = []
    for cost, reward in sorted(points, key=lambda point: (sign * point[0], -point[1])):
        if not front or reward > front[-1][1]:
            front.append((cost, reward))
    return front


def _resample_curves(curves: Sequence[Array]) -> tuple[Array, Array]:
    """Return common bin edges, and each curve's mean in each bin, which is NaN for an empty bin."""
    steps = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    edges = steps[:: math.ceil(len(steps) / _MAX_CURVE_POINTS)]
    rows = []
    for curve in curves:
        bins = np.searchsorted(edges, curve[:, 0], side="right") - 1
        counts = np.bincount(bins, minlength=len(edges))
        rows.append(np.bincount(bins, curve[:, 1], len(edges)) / np.where(counts, counts, np.nan))
    return edges, np.array(rows)


def _set_axis_scale(axes: Axes, axis: str, linear_range: float) -> None:
    """Use a symlog scale if the data exceeds 8 × `linear_range`, and start the axis at 0."""
    if (axes.dataLim.x1 if axis == "x" else axes.dataLim.y1) > 8 * linear_range:
        getattr(axes, f"set_{axis}scale")(
            "symlog", linthresh=10 ** math.floor(math.log10(linear_range)), linscale=0.5
        )
        ticks = getattr(axes, f"{axis}axis")
        ticks.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ticks.set_minor_formatter(NullFormatter())
        axes.autoscale()
    getattr(axes, f"set_{axis}lim")(0, None)


class _Chart:
    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.svg = ""


@contextmanager
def _create_chart(title: str, size: tuple[float, float] = (3.8, 2.9)) -> Iterator[_Chart]:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        figure = Figure(size, layout="tight")
        chart = _Chart(figure.subplots())
        chart.axes.set_title(title)
        yield chart
        if chart.axes.has_data():
            text = io.StringIO()
            figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
            chart.svg = text.getvalue()[text.getvalue().index("<svg") :]
