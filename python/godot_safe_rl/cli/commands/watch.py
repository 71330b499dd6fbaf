import math
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from godot_safe_rl.cli import options
from godot_safe_rl.errors import GameClosedError, GameError, UsageError


def watch_run(
    run: options.Run,
    worst: Annotated[bool, Option("--worst", help="Replay the worst audited episode.")] = False,
    cost: Annotated[str | None, Option(help="The cost that --worst ranks by. By default, the first.")] = None,
    record: Annotated[Path | None, Option(help="Record a video, as an .ogv or an .avi.")] = None,
    episodes: Annotated[
        int | None, Option(min=1, help="Stop after this many episodes. By default never, or 1 for a video.")
    ] = None,
    seed: options.Seed = None,
    preset: options.RunPreset = None,
    policy_name: options.RunPolicyName = None,
    game: options.RunGame = None,
    godot: options.Godot = None,
) -> None:
    """Open a window in which a run's policy plays."""
    import numpy as np

    from godot_safe_rl.audit.replay import Replay
    from godot_safe_rl.backends.viewer import Viewer
    from godot_safe_rl.constraints.budget import parse_threshold
    from godot_safe_rl.storage.run_directory import RunDirectory
    from godot_safe_rl.training import game_source
    from godot_safe_rl.training.teams.lineup import LineupKey
    from godot_safe_rl.training.teams.team_source import bind_stored_lineups

    if record and record.suffix not in (".ogv", ".avi"):
        raise UsageError(f"--record is {record}. Name an .ogv or an .avi file.")
    # Every policy plays, so the name only selects whose costs are shown.
    default_name = next(iter(RunDirectory(run).list_policies()), None)
    run_directory = RunDirectory(run).select_child(policy_name or default_name, preset)
    source, policy = game_source.GameSource.from_run(run_directory, game, godot), run_directory.load_policy()
    sources = bind_stored_lineups(source, run_directory, policy)
    source = next(iter(sources.values()))
    costs = {budget.name: budget.to_status() for budget in parse_threshold(policy.budgets)}
    status = {"steps": policy.steps, "costs": costs}
    if record:
        record.parent.mkdir(parents=True, exist_ok=True)

    if worst or cost:
        content = source.compute_content_digest()
        audits = run_directory.load_evidence().get_audits(policy)
        audits = [
            a for a in audits if a.evaluation.game in (None, content) and LineupKey.from_audit(a) in sources
        ]
        if not audits:
            raise UsageError(
                f"{run} holds no audit to replay on the game as it is now. Run `evaluate` on it first."
            )
        replay = Replay.find_worst(audits, cost)
        source = sources[LineupKey.from_audit(replay.audit)]
        with (
            source.launch_windowed(replay.seed, replay.agent_count, record) as group,
            suppress(GameClosedError),
        ):
            policy.validate_interface(group.interface)
            print(
                f"Replaying the episode that cost {replay.cost:g} of {replay.cost_name}, on {source.name}.",
                flush=True,
            )
            group.send_status(status)
            if not math.isclose(
                replayed_cost := replay.replay_episode(group, policy), replay.cost, rel_tol=1e-6
            ):
                raise GameError(
                    f"The replay cost {replayed_cost:g}, so it was not that episode. Either the game or the "
                    "machine has changed, or a seed does not repeat it: "
                    "look for randomize(), or for visuals that draw random numbers."
                )
            print(f"It cost {replayed_cost:g} again.")
    else:
        seed = game_source.resolve_seed(seed)
        group = source.launch_windowed(seed, movie=record)
        with closing(Viewer(group, episodes=episodes or (1 if record else math.inf))) as viewer:
            policy.validate_interface(group.interface)
            print(
                f"Playing {run} on {source.name}, with {policy.action_mode} actions. "
                "Close the window to stop.",
                flush=True,
            )
            viewer.set_policy(policy.create_actor(np.random.default_rng(seed)), status)
            viewer.wait()
    if record:
        if not record.exists():
            raise GameError(f"The game did not write {record}. An exported game can only record an .avi.")
        print(f"Wrote {record}.")
