"""Launches a game for one policy, with the run's other policies controlling the other agents."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field, fields, replace

from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.game import Game, Launcher
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.training.game_source import GameSource
from godot_safe_rl.training.teams.launch import LockstepGames, launch_shared_games
from godot_safe_rl.training.teams.lineup import (
    Lineup,
    LineupKey,
    StoredLineup,
    has_other_policies,
    load_lineups,
)
from godot_safe_rl.training.teams.scheduler import Scheduler
from godot_safe_rl.training.teams.shared_game import PolicyView


@dataclass(frozen=True)
class TeamSource(GameSource):
    """Its agent counts are those of `policy_name`'s home agents."""

    lineup: Lineup = field(default_factory=Lineup)
    agent_share: float = 1
    """The fraction of the game's agents that they are."""

    @classmethod
    def from_source(cls, source: GameSource, lineup: Lineup, agent_share: float = 1) -> "TeamSource":
        values = {item.name: getattr(source, item.name) for item in fields(GameSource)}
        return replace(cls(**values), all_policies=True, lineup=lineup, agent_share=agent_share)

    def _count_game_agents(self, agents: int | None) -> int | None:
        # Rounded first, because 2 ÷ (2/3) must be 3.
        return agents and math.ceil(round(agents / self.agent_share, 6))

    def _launch_group(self, launcher: Launcher, seed: int) -> GameGroup:
        policy_name = self.policy_name
        assert policy_name is not None

        def launch_views(seed: int) -> Sequence[Game]:
            shared_games = launch_shared_games(launcher, seed, self.lineup, policy_name, Scheduler())
            return [PolicyView(shared, policy_name) for shared in shared_games]

        return GameGroup.launch(launch_views, seed)


def create_policy_sources(source: GameSource, seed: int) -> dict[str, TeamSource]:
    """Launch the game once, and return a source for each policy name. The other policies act at random."""
    with closing(launch_lockstep_games(source, 1, 1, seed, Lineup())) as games:
        return {
            name: TeamSource.from_source(
                replace(source, policy_name=name), Lineup(), games.compute_agent_share(name)
            )
            for name in games.groups
        }


def launch_lockstep_games(
    source: GameSource, agents: int | None, processes: int | None, seed: int, lineup: Lineup
) -> LockstepGames:
    """`agents` counts those of every policy."""
    launcher = replace(source, all_policies=True).create_launcher(agents, processes)
    return LockstepGames(launcher, seed, lineup)


def bind_stored_lineups(
    source: GameSource, run_directory: RunDirectory, policy: Policy
) -> dict[LineupKey, GameSource]:
    """Return `source` with each lineup that `policy` is audited with, starting with the one that ships."""
    record = run_directory.load_record()
    return {
        stored.compute_key(): (
            TeamSource.from_source(source, stored.create_lineup(), record.agent_share)
            if has_other_policies(record)
            else source
        )
        for stored in load_lineups(run_directory, record, policy).values()
    }


def create_team_target(
    source: GameSource, run_directory: RunDirectory, record: RunRecord, target: AuditTarget
) -> AuditTarget:
    """Add the run's other policies to `source`'s `target`. Each use reads their current files."""

    def bind_lineup(stored: StoredLineup) -> AuditTarget:
        team_source = TeamSource.from_source(source, stored.create_lineup(), record.agent_share)
        open_games = team_source.create_audit_target(None).open_games
        return replace(target, open_games=open_games, **stored.compute_key()._asdict())

    def bind_opponents(policy: Policy) -> dict[str, AuditTarget]:
        lineups = load_lineups(run_directory, record, policy)
        return {name: bind_lineup(stored) for name, stored in lineups.items()}

    def open_games(agents: int, processes: int | None, seed: int) -> AbstractContextManager[GameGroup]:
        """Policy selection plays against all of the audit's opponents at once."""
        lineups = list(load_lineups(run_directory, record, run_directory.load_policy()).values())
        opponents = [opponent for stored in lineups for opponent in stored.opponents]
        return bind_lineup(replace(lineups[0], opponents=opponents)).open_games(agents, processes, seed)

    return replace(target, open_games=open_games, bind_opponents=bind_opponents)
