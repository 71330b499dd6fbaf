import math
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Exit, Option

from godot_safe_rl import defaults
from godot_safe_rl.cli import options
from godot_safe_rl.cli.config import Config, merge_named_options
from godot_safe_rl.errors import AgentLimitError, GameError, SeveralPoliciesError, UsageError
from godot_safe_rl.storage.penalty import parse_penalty
from godot_safe_rl.storage.settings import Algorithm, Settings

if TYPE_CHECKING:
    from godot_safe_rl.storage.run_directory import RunDirectory
    from godot_safe_rl.storage.run_record import RunRecord
    from godot_safe_rl.training.session import SessionOptions


def train_policy(
    context: Context,
    game: options.Game = None,
    editor: options.Editor = False,
    port: options.Port = defaults.PORT,
    host: options.Host = defaults.HOST,
    algo: Annotated[
        Algorithm | None, Option(help="`ppo` and `penalty` are baselines.  [default: auto]")
    ] = None,
    penalty: Annotated[
        str | None,
        Option(metavar="W|NAME=W,...", help="Reward taken off for each unit of a budgeted cost."),
    ] = None,
    budget: options.Budgets = None,
    preset: Annotated[
        list[str] | None,
        Option(metavar='"NAME: COST=X, ..."', help="Also train for these changed budgets. Repeatable."),
    ] = None,
    curve: Annotated[
        bool, Option("--curve", help="Also measure the reward at other budgets, for `report`.")
    ] = False,
    cap: options.Caps = None,
    algorithm_arguments: options.AlgorithmArguments = None,
    game_arg: options.GameArguments = None,
    parameter: options.Parameters = None,
    sharpen: options.Sharpen = None,
    start_from: Annotated[
        Path | None, Option(metavar="RUN", help="Begin with this run's policy, on any game that it fits.")
    ] = None,
    steps: options.Steps = None,
    minutes: Annotated[float | None, Option(help="Train for at most so long. The audit follows.")] = None,
    seed: options.Seed = None,
    agents: options.Agents = None,
    processes: options.Processes = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run the games on this Ray cluster.")] = None,
    episodes: options.AuditEpisodes = None,
    out: Annotated[
        Path | None, Option(help="The run directory to create. By default, a new one in runs/.")
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="RUN", help="Continue a run to its planned steps, or to --steps.")
    ] = None,
    resumed_game: options.RunGame = None,
    restarts: options.Restarts = 0,
    timeout: Annotated[
        int, Option(min=1, max=10**6, help="Seconds without an answer after which a game counts as frozen.")
    ] = defaults.TIMEOUT,
    watch: Annotated[
        bool, Option("--watch", help="Open a window that plays the policy as it learns.")
    ] = False,
    policy_name: options.PolicyName = None,
    self_play: Annotated[
        bool, Option("--self-play", help="Train opposing teams against their earlier snapshots.")
    ] = False,
    device: options.Device = "auto",
    godot: options.Godot = None,
    config: Config = None,
) -> None:
    """Train a policy within the game's budgets, then audit it. Exits 1 unless they are shown to hold."""
    from godot_safe_rl.cli import display, resuming
    from godot_safe_rl.constraints.presets import parse_preset_options
    from godot_safe_rl.storage.run_directory import RunDirectory
    from godot_safe_rl.storage.run_record import RunRecord
    from godot_safe_rl.storage.trusted_games import trust_game
    from godot_safe_rl.training import game_source
    from godot_safe_rl.training.session import SessionOptions

    if editor and ray is not None:
        raise UsageError("--ray needs the path of the game, to send it to the cluster. Leave out --editor.")
    if minutes is not None and not 0 < minutes < 1e6:
        raise UsageError(f"--minutes is {minutes}. Give a number above 0 and below a million.")
    game = resumed_game or game
    requested: dict[str, Any] = {
        "algo": algo,
        "penalty": None if penalty is None else parse_penalty(penalty),
        "steps": steps,
        "seed": seed,
        "agents": agents,
    }
    requested |= {
        "budget": merge_named_options(context, "budget", budget),
        "cap": merge_named_options(context, "cap", cap),
        "set": merge_named_options(context, "set", algorithm_arguments),
        "parameter": merge_named_options(context, "parameter", parameter),
        "preset": tuple(preset or ()),
        "game_arg": tuple(game_arg or ()),
    }
    requested |= {"episodes": episodes, "policy_name": policy_name, "sharpen": sharpen}
    requested |= {"self_play": self_play or None, "curve": curve or None}
    if start_from:
        requested["start_from"] = str(start_from.resolve())
    requested = {name: value for name, value in requested.items() if value not in (None, ())}
    parse_preset_options(requested.get("preset", ()))
    identity = game_source.get_game_identity(game) if game else None
    if identity:
        trust_game(identity)
    if resume:
        record = resuming.load_resumed_record(RunDirectory(resume), out, requested)
        run_context = RunDirectory(resume).lock()
    else:
        settings = replace(Settings(Algorithm.AUTO, None, game_source.resolve_seed(seed)), **requested)
        record = RunRecord(game="" if editor else identity, settings=settings)
        run_context = RunDirectory.create(out, record)

    if editor and record.settings.get_game_arguments():
        raise UsageError(
            "--game-arg and --parameter need a game that `train` starts. Use --watch in place of --editor."
        )
    editor_address = (host, port) if editor else None
    session = SessionOptions(game, godot, editor_address, processes, ray, watch, timeout, display.print_line)
    deadline = math.inf if minutes is None else time.monotonic() + 60 * minutes
    with run_context as run_directory:
        if requested.get("steps", record.settings.steps) != record.settings.steps:
            if not editor:
                # It raises for a missing or untrusted game, which must leave a finished run finished.
                game_source.GameSource.from_run(run_directory, game, godot)
            resuming.extend_run(run_directory, requested["steps"])
        if requested.get("cap", record.settings.cap) != record.settings.cap:
            resuming.correct_caps(run_directory, requested["cap"], game, godot)
        while not run_directory.is_finished():
            try:
                _train_run(run_directory, session, device, deadline)
            except BaseException as error:
                if isinstance(error, AgentLimitError) and not editor:
                    resuming.raise_agent_limit(run_directory, error)
                    continue
                if isinstance(error, GameError) and restarts > 0:
                    restarts -= 1
                    print(
                        f"Warning: {error}\nRestarting, with {restarts} more restarts left.", file=sys.stderr
                    )
                    continue
                if run_directory.has_weights():
                    display.show_resume_command(run_directory.path)
                raise

    raise Exit(int(_show_results(run_directory, record)))


def _train_run(
    run_directory: "RunDirectory", session: "SessionOptions", device: str, deadline: float
) -> None:
    if not (run_directory.load_record().settings.self_play or run_directory.list_policies()):
        with suppress(SeveralPoliciesError):
            return _train_and_audit(run_directory, session, device, deadline)
    from godot_safe_rl.cli.team_training import train_teams

    return train_teams(run_directory, session, device, deadline)


def _train_and_audit(
    run_directory: "RunDirectory", session: "SessionOptions", device: str, deadline: float
) -> None:
    from godot_safe_rl.cli import display
    from godot_safe_rl.constraints.presets import format_preset_option

    record = run_directory.load_record()
    with session.open_games(run_directory, record) as (games, viewer, audit_target):
        # Imported once the games are running, so that a launch error is not delayed by loading PyTorch.
        from godot_safe_rl.training.runner import TrainingRunner

        runner = TrainingRunner(games, record, run_directory, viewer, device, audit_target)
        game_name = record.game or ("SafeRLEnv" if record.game is None else "the game that you started")
        display.show_plan(
            record.settings, runner.budgets, games.num_envs, run_directory.path, runner.learner.step_count
        )
        for name, budgets in runner.presets.items():
            display.print_line(f"Preset {format_preset_option(name, budgets)}")
        while True:
            with display.show_training_progress(runner.learner.step_count) as report_status:
                runner.train_policy(report_status, deadline)
            display.print_line("Picking the best policy, and confirming it on fresh episodes.")
            with display.show_audit_progress(game_name) as runner.confirmation.auditor.report_progress:
                if runner.audit_policy():
                    return
            display.print_line(
                "The audit did not confirm every budget, so training continues with a higher λ."
            )


def _show_results(run_directory: "RunDirectory", record: "RunRecord") -> bool:
    """Print the audit of each policy and preset, and the next commands. Returns whether any failed."""
    from godot_safe_rl.cli import display
    from godot_safe_rl.cli.parameter_display import show_parameter_ranges
    from godot_safe_rl.training.game_source import parse_gym_id

    is_within_budgets, findings = True, []
    for network in run_directory.list_networks():
        evaluation = network.run_directory.load_final_evaluation()
        assert evaluation is not None
        if network.label:
            display.print_line(f"\nThe {network.label}:")
        display.show_evaluation(evaluation)
        show_parameter_ranges(network.run_directory, evaluation)
        is_within_budgets &= evaluation.is_within_budgets
        findings += network.run_directory.load_diagnosis()
    has_failed = record.settings.is_constrained and not is_within_budgets
    display.show_next_steps(
        run_directory.path,
        findings,
        is_godot=not parse_gym_id(record.game),
        has_failed=has_failed,
        can_export=is_within_budgets,
        step_count=run_directory.load_step_count() if has_failed else 0,
    )
    return has_failed
