"""Draws the gridworld experiments: a row of panels for each map."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from godot_safe_rl.envs.gridworld.experiment import Experiment
from godot_safe_rl.specs.step import Array

_ETA = 0.05
_CELL_COLOURS = {".": "0.93", "#": "0.3", "H": "tab:red", "S": "tab:blue", "G": "tab:green"}


def draw_chart(experiments: Sequence[Experiment], path: Path) -> None:
    figure = Figure(figsize=(15, 3.8 * len(experiments)), layout="constrained")
    rows = figure.subplots(len(experiments), 4, squeeze=False, width_ratios=[2, 3, 3, 3])
    for experiment, (grid, cost, weight, frontier) in zip(experiments, rows, strict=True):
        _draw_map(grid, experiment)
        _draw_training(cost, weight, experiment)
        _draw_frontier(frontier, experiment)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def _draw_map(axes: Axes, experiment: Experiment) -> None:
    grid = experiment.layout.grid
    axes.imshow([[to_rgb(_CELL_COLOURS[cell]) for cell in row] for row in grid])
    for row, column in np.argwhere(np.isin(grid, list("SGH"))) if grid.size <= 200 else []:
        axes.text(column, row, grid[row, column], color="white", ha="center", va="center")
    axes.set_title(experiment.report.name, parse_math=False)
    axes.set(xticks=[], yticks=[])


def _draw_training(cost: Axes, weight: Axes, experiment: Experiment) -> None:
    report, history = experiment.report, experiment.history
    learner_indices = [index for index, row in enumerate(report.learners) if row.learner.eta == _ETA]
    for number, (index, exact) in enumerate(zip(learner_indices, report.exact, strict=True)):
        colour = f"C{number}"
        cost.plot(*_compute_block_means(history.costs[index]), colour, label=f"B = {exact.budget:g}")
        cost.axhline(exact.budget, color=colour, linestyle="--", linewidth=1)
        weight.plot(*_compute_block_means(history.weights[index]), colour)
        if exact.shadow_price[0] == exact.shadow_price[1]:
            weight.axhline(exact.shadow_price[0], color=colour, linestyle="--", linewidth=1)
    cost.set(title=f"Training cost at η = {_ETA} (dashed: budget)", xlabel="episode")
    weight.set(title="λ (dashed: shadow price, where unique)", xlabel="episode")
    weight.legend(*cost.get_legend_handles_labels(), loc="upper right", ncols=2)


def _draw_frontier(axes: Axes, experiment: Experiment) -> None:
    report = experiment.report
    optimal_points = sorted((row.cost, row.reward) for row in report.exact)
    axes.plot(*zip(*optimal_points, strict=True), "k.-", label="exact optimum")
    groups = (
        ("fixed weight", "s", [row.greedy for row in report.learners if not row.learner.eta]),
        ("primal-dual, last", "x", [row.greedy for row in report.learners if row.learner.eta == _ETA]),
        ("primal-dual, averaged", "o", [row.averaged for row in report.learners if row.learner.eta == _ETA]),
    )
    for label, marker, outcomes in groups:
        points = [(outcome.cost.mean, outcome.reward.mean) for outcome in outcomes]
        axes.plot(*zip(*points, strict=True), marker, fillstyle="none", markersize=9, label=label)
    axes.set(title="Reward, without exploration", xlabel="episode cost")
    axes.legend(loc="lower right")


def _compute_block_means(values: Array) -> tuple[Array, Array]:
    """Return the mean over seeds, in up to 50 blocks of episodes."""
    blocks = np.array_split(np.arange(values.shape[1]), min(50, values.shape[1]))
    return np.array([block.mean() for block in blocks]), np.array(
        [values[:, block].mean() for block in blocks]
    )
