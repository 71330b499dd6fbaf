from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from godot_safe_rl import defaults
from godot_safe_rl.cli import options
from godot_safe_rl.cli.config import Config, merge_named_options
from godot_safe_rl.storage.settings import Algorithm, Settings

_DEFAULT_METHODS = ("ppo", "penalty=0.1", "penalty=1", "penalty=100", "ppo-callback", "ppo-lagrangian", "cpo")


def compare_methods(
    context: Context,
    game: options.Game = None,
    method: Annotated[
        list[str] | None,
        Option(
            help="An --algo of `train`, penalty=W or penalty=NAME=W,NAME=W. Repeatable.  "
            f"[default: {', '.join(_DEFAULT_METHODS)}]"
        ),
    ] = None,
    budget: Annotated[
        list[str] | None, Option(metavar="[NAME=]X", help="A limit to try. Repeat a name to try several.")
    ] = None,
    seeds: Annotated[int, Option(min=1, max=1000, help="Seeds for each method and budget.")] = 3,
    seed: Annotated[int, Option(min=0, max=defaults.MAX_SEED - 1000, help="The first seed.")] = 0,
    steps: options.Steps = None,
    agents: options.Agents = None,
    episodes: options.AuditEpisodes = None,
    cap: options.Caps = None,
    sharpen: options.Sharpen = None,
    out: Annotated[Path, Option(help="The directory for the runs and the report.")] = Path("runs/compare"),
    jobs: Annotated[int | None, Option(min=1, help="Concurrent runs. By default, one for each core.")] = None,
    ray: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread the runs over this Ray cluster.")
    ] = None,
    restarts: options.Restarts = 0,
    policy_name: options.PolicyName = None,
    device: options.Device = "auto",
    godot: options.Godot = None,
    config: Config = None,
) -> None:
    """Train methods × budgets × seeds in parallel, and write a report. Run it again to resume."""
    from godot_safe_rl.backends.launch import count_cores
    from godot_safe_rl.cli import display
    from godot_safe_rl.storage.trusted_games import trust_game
    from godot_safe_rl.training import game_source, sweep

    base = Settings(Algorithm.AUTO, steps, seed, episodes, None, policy_name, agents, sharpen=sharpen)
    base = replace(
        base,
        budget=merge_named_options(context, "budget", budget),
        cap=merge_named_options(context, "cap", cap),
    )
    run_settings = sweep.plan_runs(base, method or _DEFAULT_METHODS, range(seed, seed + seeds))
    all_jobs = [
        sweep.Job(game_source.get_game_identity(game) if game else None, settings, out)
        for settings in run_settings
    ]
    pending_jobs = [
        job for job in all_jobs if not (job.is_started() and job.run_directory.load_final_evaluation())
    ]
    display.print_line(
        f"{len(all_jobs)} runs in {out}, of which {len(all_jobs) - len(pending_jobs)} are finished."
    )
    train_options = [f"--restarts={restarts}", f"--device={device}", *([f"--godot={godot}"] if godot else [])]
    run_job: Callable[..., None]
    if ray is None:
        if pending_jobs and game and policy_name is None and not game_source.parse_gym_id(game):
            # It raises if the game has several policies, since `compare` takes one.
            game_source.GameSource(game, godot, None).launch_headless(1, seed, 1).close()
        jobs = min(jobs or count_cores(), len(pending_jobs) or 1)
        # Runs that share the cores each get fewer game processes.
        processes = max(
            1, min(count_cores() // jobs, defaults.MAX_DEFAULT_PROCESSES, agents or defaults.AGENTS)
        )
        run_job = partial(sweep.Job.run, options=[*train_options, f"--processes={processes}"])
    else:
        from godot_safe_rl.distributed import cluster, game_archive
        from godot_safe_rl.distributed.remote_trainer import RemoteTrainer

        archive = None if game_source.parse_gym_id(game) else game_archive.GameArchive.from_game(game)
        cluster.connect_cluster(ray)
        jobs = jobs or max(1, cluster.count_cpus())
        run_job = RemoteTrainer(archive, [*train_options, "--processes=1"])
        if game:
            trust_game(game_source.get_game_identity(game))
    with display.show_sweep_progress(len(pending_jobs), steps or defaults.STEPS) as report_progress:
        sweep.run_jobs(pending_jobs, jobs, run_job, report_progress)

    from godot_safe_rl.cli.commands.evaluate import audit_changed_game
    from godot_safe_rl.cli.commands.report import write_report
    from godot_safe_rl.training.run_audit import RunAuditor

    content = game_source.GameSource(game, godot, policy_name).compute_content_digest()
    for job in all_jobs:
        evidence = job.run_directory.load_evidence()
        audits = evidence.get_audits(job.run_directory.load_policy())
        contents = {audit.sample.game.content for audit in audits if audit.sample}
        if contents and content not in contents:
            audit_changed_game(RunAuditor(job.run_directory, game, godot), episodes)

    write_report([job.run_directory for job in all_jobs], [out / "report.html", out / "report.csv"])
