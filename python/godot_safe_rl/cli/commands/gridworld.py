import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from godot_safe_rl.cli import options

if TYPE_CHECKING:
    from godot_safe_rl.envs.gridworld.experiment import Report, Spread

_DEFAULT_BUDGETS = (0.5, 1, 1.5, 2, 3)


def run_gridworld(
    maps: Annotated[
        list[str] | None,
        Argument(help="Map files, or the built-in `open` and `shortcuts`. By default, both."),
    ] = None,
    budget: Annotated[
        list[str] | None,
        Option(metavar="B", help="A budget to try. Repeatable.  [default: 0.5, 1, 1.5, 2, 3]"),
    ] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Seeds for each learner.")] = 10,
    episodes: Annotated[int, Option(min=1, max=100_000, help="Training episodes.")] = 2000,
    horizon: Annotated[int, Option(min=1, max=200, help="The most steps in an episode.")] = 40,
    out: Annotated[Path, Option(help="The chart to write: a .png, .svg or .pdf.")] = Path(
        "runs/gridworld.png"
    ),
    as_json: options.Json = False,
) -> None:
    """The tabular lab: Q-learning with fixed and learned weights, beside the exact optimum."""
    from godot_safe_rl.cli import display
    from godot_safe_rl.cli.status import show_status
    from godot_safe_rl.constraints.budget import TOTAL, Budget
    from godot_safe_rl.envs.gridworld import chart, experiment
    from godot_safe_rl.envs.gridworld.layout import MAPS, Layout
    from godot_safe_rl.errors import UsageError

    if out.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UsageError(f"--out is {out}. Name a .png, .svg or .pdf file.")
    parsed_budgets = [Budget.parse(TOTAL, value) for value in budget or _DEFAULT_BUDGETS]
    if unsupported := next((item for item in parsed_budgets if item != Budget(TOTAL, item.limit)), None):
        raise UsageError(
            f"The lab's budgets are upper bounds on the mean for each episode, such as 1.5, "
            f"and not {unsupported.format_limit()}."
        )
    budgets = sorted({item.limit for item in parsed_budgets})
    layouts = {name: Layout.load(name, horizon) for name in maps or MAPS}
    with show_status("Running the experiments") as set_status:
        experiments = [
            experiment.run_experiment(name, layout, budgets, seeds, episodes, set_status)
            for name, layout in layouts.items()
        ]
        set_status("Drawing the chart")
        chart.draw_chart(experiments, out)
    if as_json:
        print(json.dumps({"maps": [result.report.model_dump(mode="json") for result in experiments]}))
        return
    for result in experiments:
        _show_exact_optima(result.report)
        _show_learners(result.report)
    display.print_line(f"Learners: mean ± standard deviation over {seeds} seeds, without exploration.")
    display.print_line(
        "Averaged: each episode uses one of the greedy policies from the second half of training."
    )
    display.print_line(f"Chart: {out}")


def _show_exact_optima(report: "Report") -> None:
    from godot_safe_rl.cli import display

    rows = []
    for row in report.exact:
        right_slope, left_slope = row.shadow_price
        price = (
            f"{right_slope:g}"
            if right_slope == left_slope
            else f"{right_slope:g} to {'∞' if left_slope is None else format(left_slope, 'g')}"
        )
        greedy_reward = "none" if row.single_route_reward is None else f"{row.single_route_reward:.3f}"
        mixture_result = f"{row.mixture.reward.mean:.3f}, {row.mixture.cost.mean:.2f}" if row.mixture else ""
        rows.append(
            [f"{row.budget:g}", f"{row.reward:.3f}", f"{row.cost:.2f}", price, greedy_reward, mixture_result]
        )
    display.print_line(f"{report.name}: the exact optimum")
    display.show_table(["B", "reward", "cost", "shadow price", "best greedy", "mixture as played"], rows)
    if all(row.shadow_price[0] == 0 and row.cost < row.budget for row in report.exact):
        display.print_line(
            "No budget binds here: the best route is already within each, so λ has nothing to do."
        )
    if mixed_budgets := [f"{row.budget:g}" for row in report.exact if row.mixture]:
        display.print_line(
            f"At B = {', '.join(mixed_budgets)} the optimum mixes routes, and no greedy policy reaches it."
        )


def _show_learners(report: "Report") -> None:
    from godot_safe_rl.cli import display

    def format_spread(value: "Spread") -> str:
        return f"{value.mean:.2f}±{value.std:.2f}"

    rows = []
    for row in report.learners:
        learner = row.learner
        cells = [format_spread(row.greedy.reward), format_spread(row.greedy.cost)]
        if learner.eta:
            cells += [
                f"{row.final_weight.mean:.2f}",
                format_spread(row.averaged.reward),
                format_spread(row.averaged.cost),
            ]
        rows.append(
            [f"B {learner.budget:g}, η {learner.eta:g}" if learner.eta else f"w {learner.weight:g}", *cells]
        )
    display.print_line(f"\n{report.name}: Q-learning")
    display.show_table(["weight", "reward", "cost", "last λ", "averaged\nreward", "averaged\ncost"], rows)
