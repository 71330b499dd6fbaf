"""Opens the games and the child runs for training several policies, or for self-play."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.backends.viewer import Viewer
from godot_safe_rl.defaults import AGENTS, OFF_POLICY_AGENTS
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.parameters import parse_parameters
from godot_safe_rl.specs.policy_budgets import select_policy_options
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.storage.trusted_games import trust_game
from godot_safe_rl.training.auto_algorithm import resolve_algorithm
from godot_safe_rl.training.game_source import GameSource, get_game_identity, parse_gym_id
from godot_safe_rl.training.session import SessionOptions, resolve_run_budgets
from godot_safe_rl.training.teams.launch import LockstepGames
from godot_safe_rl.training.teams.lineup import Lineup
from godot_safe_rl.training.teams.snapshots import SnapshotPool
from godot_safe_rl.training.teams.team_source import TeamSource, create_team_target, launch_lockstep_games


class Member(NamedTuple):
    """What one policy's `TrainingRunner` needs."""

    run_directory: RunDirectory
    record: RunRecord
    audit_target: AuditTarget
    viewer: Viewer | None = None


class TeamSession(NamedTuple):
    games: LockstepGames
    members: dict[str, Member]
    """By policy name."""
    pool: SnapshotPool | None
    """Set for self-play."""


@contextmanager
def open_team_session(run_directory: RunDirectory, options: SessionOptions) -> Iterator[TeamSession]:
    record = run_directory.load_record()
    source = replace(GameSource.from_run(run_directory, options.game, options.godot), timeout=options.timeout)
    _validate_options(record.settings, options, source)
    pool = SnapshotPool(run_directory) if record.settings.self_play else None
    lineup = Lineup(draw_opponent=pool.draw_opponent, record_result=pool.record_result) if pool else Lineup()

    def launch_games(agent_count: int | None, lineup: Lineup) -> closing[LockstepGames]:
        return closing(
            launch_lockstep_games(source, agent_count, options.process_count, record.settings.seed, lineup)
        )

    if record.settings.agents is None or record.settings.algo is Algorithm.AUTO:
        with launch_games(record.settings.agents or OFF_POLICY_AGENTS, Lineup()) as games:
            _plan_run(record, games, options)
    with ExitStack() as stack:
        games = stack.enter_context(launch_games(record.settings.agents, lineup))
        if source.game is not None:
            record.game = get_game_identity(source.game)
            trust_game(record.game)
        stored_names = sorted(run_directory.list_policies()) or [str(record.settings.policy_name)]
        if run_directory.has_weights() and stored_names != list(games.groups):
            raise UsageError(
                f"{run_directory.path} trains the policies {', '.join(stored_names)}, "
                f"but the game has {', '.join(games.groups)}."
            )
        members = {name: _create_member(run_directory, record, source, games, name) for name in games.groups}
        if len(members) > 1:
            run_directory.save_record(record)
            for member in members.values():
                member.run_directory.save_record(member.record)
        if options.has_viewer:
            name = next(iter(members))
            viewer_lineup = Lineup(lineup.partners, draw_opponent=lineup.draw_opponent)
            viewer_source = TeamSource.from_source(replace(source, policy_name=name), viewer_lineup)
            viewer = stack.enter_context(closing(Viewer(viewer_source.launch_windowed(record.settings.seed))))
            members[name] = members[name]._replace(viewer=viewer)
        yield TeamSession(games, members, pool)


def _validate_options(settings: Settings, options: SessionOptions, source: GameSource) -> None:
    subject = "--self-play" if settings.self_play else "A game with several policy names"
    advice = "" if settings.self_play else " Or train one policy, with --policy-name."
    if env_id := parse_gym_id(source.game):
        raise UsageError(f"{subject} needs a Godot game, but {env_id} is a Gymnasium id.")
    if options.editor_address:
        raise UsageError(f"{subject} needs the path of the game in place of --editor.{advice}")
    for option, is_given in (
        ("--ray", options.ray_address is not None),
        ("--preset or --curve", bool(settings.preset or settings.curve)),
        ("a --parameter with stages", any(len(x) > 1 for x in parse_parameters(settings.parameter).values())),
    ):
        if is_given:
            raise UsageError(f"{subject} cannot be trained with {option}. Leave that out.{advice}")


def _plan_run(record: RunRecord, games: LockstepGames, options: SessionOptions) -> None:
    """Fix the algorithm and the agent count in `record`."""
    settings = record.settings
    if settings.algo is Algorithm.AUTO:
        choices = [resolve_algorithm(settings, group) for group in games.groups.values()]
        # One algorithm serves all, or else one policy would finish long before its partner has learned.
        settings, reason = min(choices, key=lambda choice: choice[0].algo is Algorithm.TD3_LAGRANGIAN)
        options.report_choice(reason)
    learner_agent_count = OFF_POLICY_AGENTS if settings.algo is Algorithm.TD3_LAGRANGIAN else AGENTS
    default_count = learner_agent_count * len(games.groups) * (2 if settings.self_play else 1)
    record.settings = replace(settings, agents=settings.agents or default_count)


def _create_member(
    run_directory: RunDirectory, record: RunRecord, source: GameSource, games: LockstepGames, name: str
) -> Member:
    names, group, settings = list(games.groups), games.groups[name], record.settings
    if settings.policy_name not in (None, name):
        raise UsageError(
            f"--self-play trains all of the game's policies, which are: {', '.join(names)}. "
            f"Leave out --policy-name {settings.policy_name}."
        )
    if group.spec.budget_presets:
        raise UsageError(
            "Budget presets cannot be trained with several policies or --self-play. "
            f"Remove {', '.join(group.spec.budget_presets)} from the SafeSync's Budget Presets."
        )
    if stored_run := run_directory.list_policies().get(name):
        record = stored_run.load_record().model_copy(update={"game": record.game})
    else:
        record = record.model_copy(update={"settings": _select_policy_settings(settings, name, names)})
    run_directory = run_directory.get_policy(name) if len(names) > 1 else run_directory
    record.partner_names = tuple(other for other in names if other != name)
    record.agent_share = games.compute_agent_share(name)
    resolve_run_budgets(record, group)
    if len(names) > 1 and not record.budgets and settings.algo is not Algorithm.PPO:
        raise UsageError(
            f"The policy {name!r} has no budget, and each policy needs one. Set one on the game's SafeSync, "
            f"or pass --budget {name}/COST=X. The game's costs are: {', '.join(group.cost_names) or 'none'}."
        )
    source = replace(source, policy_name=name)
    target = create_team_target(source, run_directory, record, source.create_audit_target(group.num_envs))
    return Member(run_directory, record, target)


def _select_policy_settings(settings: Settings, name: str, names: list[str]) -> Settings:
    start_from = settings.start_from
    if start_from and (earlier_run := RunDirectory(Path(start_from))).list_policies():
        start_from = str(earlier_run.select_child(name, None).path)
    return replace(
        settings,
        policy_name=name,
        budget=select_policy_options(settings.budget, name, names),
        cap=select_policy_options(settings.cap, name, names),
        start_from=start_from,
    )
