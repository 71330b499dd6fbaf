from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from godot_safe_rl.cli import options

if TYPE_CHECKING:
    from godot_safe_rl.audit.evaluation import Evaluation
    from godot_safe_rl.training.run_audit import RunAuditor


def evaluate_run(
    run: options.Run,
    episodes: options.AuditEpisodes = None,
    seed: options.Seed = None,
    budget: options.Budgets = None,
    cap: options.Caps = None,
    preset: options.RunPreset = None,
    policy_name: options.RunPolicyName = None,
    in_game: Annotated[
        bool, Option("--in-game", help="Let the game run the policy, as it does once shipped.")
    ] = False,
    as_json: options.Json = False,
    game: options.RunGame = None,
    godot: options.Godot = None,
) -> None:
    """Audit a run's policy on fresh episodes. Exits 1 unless every budget is shown to hold."""
    from godot_safe_rl.cli import display
    from godot_safe_rl.cli.parameter_display import show_parameter_ranges
    from godot_safe_rl.storage.run_directory import RunDirectory
    from godot_safe_rl.training.game_source import resolve_seed
    from godot_safe_rl.training.run_audit import RunAuditor

    top_run = RunDirectory(run)
    policy_names: list[str | None] = [] if policy_name or as_json else list(top_run.list_policies())
    is_within_budgets = True
    for name in policy_names or [policy_name]:
        run_directory = top_run.select_child(name, preset)
        auditor = RunAuditor(run_directory, game, godot)
        if len(policy_names) > 1:
            display.print_line(f"\nThe policy {name!r}:")
        with display.show_audit_progress(auditor.source.name) as report_progress:
            evaluation = auditor.audit_policy(
                resolve_seed(seed), report_progress, episodes, budget or [], cap or [], in_game=in_game
            )
        if as_json:
            display.show_json(evaluation)
        else:
            display.show_evaluation(evaluation)
            show_parameter_ranges(run_directory, evaluation)
        is_within_budgets &= evaluation.is_within_budgets
    raise Exit(int(not is_within_budgets))


def audit_changed_game(auditor: "RunAuditor", episodes: int | None = None) -> "Evaluation":
    from godot_safe_rl.cli import display
    from godot_safe_rl.training.game_source import resolve_seed

    display.print_line(f"{auditor.run_path} has no audit of the game as it is now.")
    with display.show_audit_progress(auditor.source.name) as report_progress:
        return auditor.audit_policy(resolve_seed(None), report_progress, episodes)
