import sys
from collections.abc import Collection, Sequence
from functools import partial
from typing import Annotated

from typer import Exit, Option

from godot_safe_rl import defaults
from godot_safe_rl.cli import options
from godot_safe_rl.errors import GameError, SeveralPoliciesError


def check_game(
    game: options.Game = None,
    editor: options.Editor = False,
    port: options.Port = defaults.PORT,
    host: options.Host = defaults.HOST,
    budget: options.Budgets = None,
    episodes: options.Episodes = 32,
    seconds: Annotated[
        int, Option(min=1, help="The longest time to play for. Unfinished episodes are then cut off.")
    ] = defaults.CHECK_SECONDS,
    processes: options.Processes = None,
    seed: options.Seed = None,
    as_json: options.Json = False,
    policy_name: options.PolicyName = None,
    godot: options.Godot = None,
) -> None:
    """Play random actions, to check the game's integration and that each cost fires."""
    from godot_safe_rl.cli.status import show_status

    with show_status("Waiting for the game" if editor else "Starting the game") as set_status:
        from pydantic import RootModel

        from godot_safe_rl.audit import check
        from godot_safe_rl.cli import check_display, display
        from godot_safe_rl.constraints.budget import override_budgets
        from godot_safe_rl.specs.policy_budgets import select_policy_options
        from godot_safe_rl.training import game_source
        from godot_safe_rl.training.teams.team_source import create_policy_sources

        game_seed = game_source.resolve_seed(seed)
        agent_count = max(min(episodes, defaults.AGENTS), processes or 1)

        def check_source(source: game_source.GameSource, budget_options: Sequence[str]) -> check.CheckResult:
            with (
                game_source.attach_games(game, host, port, policy_name, speed=defaults.ATTACHED_SPEED)
                if editor
                else source.launch_headless(agent_count, game_seed, processes)
            ) as group:
                return check.check_game(
                    group,
                    override_budgets(group.budgets, budget_options, group.cost_names),
                    episodes,
                    game_seed,
                    max_seconds=seconds,
                    launch_alone=None if editor else partial(source.launch_headless, 1, game_seed, 1),
                    set_status=set_status,
                    report_early_warning=lambda warning: print(f"So far: {warning}", file=sys.stderr),
                )

        def check_policy(source: game_source.GameSource, policy_names: Collection[str]) -> check.CheckResult:
            budget_options = select_policy_options(budget or [], source.policy_name or "", policy_names)
            return source.retry_with_agent_limit(partial(check_source, budget_options=budget_options))

        source = game_source.GameSource(game, godot, policy_name)
        try:
            results = {"": check_policy(source, [policy_name] if policy_name else [])}
        except SeveralPoliciesError:
            if editor:
                raise
            sources = create_policy_sources(source, game_seed)
            results = {name: check_policy(policy_source, sources) for name, policy_source in sources.items()}
    if as_json:
        display.show_json(results[""] if len(results) == 1 else RootModel({"policies": results}))
    else:
        train_arguments = ["--editor"] if editor else [str(game)] if game else []
        train_arguments += [f"--port={port}"] * (port != defaults.PORT)
        train_arguments += [f"--host={host}"] * (host != defaults.HOST)
        for flag, value in (
            ("policy-name", policy_name),
            ("godot", godot),
            *(("budget", b) for b in budget or []),
        ):
            train_arguments += [f"--{flag}={value}"] if value else []
        for name, result in results.items():
            if len(results) > 1:
                display.print_line(f"\nThe policy {name!r}, with the others acting at random:")
            check_display.show_check(result, train_arguments)
    is_ready = all(result.verdict != "not_ready" for result in results.values())
    raise Exit(0 if is_ready else GameError.exit_status)
