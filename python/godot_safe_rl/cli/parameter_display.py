"""The terminal table of an audit's costs by parameter range."""

from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.parameter_ranges import summarise_parameters
from godot_safe_rl.cli import display
from godot_safe_rl.constraints.budget import format_number
from godot_safe_rl.storage.run_directory import RunDirectory


def show_parameter_ranges(run_directory: RunDirectory, evaluation: Evaluation) -> None:
    if not run_directory.load_record().settings.parameter:
        return
    audits = run_directory.load_evidence().get_audits(run_directory.load_policy())
    budgets = evaluation.budgets
    rows = [
        [
            item.name,
            f"{format_number(item.low)} to {format_number(item.high)}",
            f"{item.episode_count:,}",
            format_number(item.reward),
            *(format_number(item.costs[budget.name], budget.unit) for budget in budgets),
        ]
        for item in summarise_parameters([a for a in audits if a.evaluation.game == evaluation.game], budgets)
    ]
    if rows:
        display.show_table(["parameter", "range", "episodes", "reward", *(b.name for b in budgets)], rows)
        display.print_line("These are sample means. The verdict is on all ranges together.")
