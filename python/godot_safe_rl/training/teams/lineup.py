"""The policies that control the agents which are not being trained or audited."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from godot_safe_rl.audit.game_key import PolicyDigests
from godot_safe_rl.audit.records import Audit
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.policy.inference import Actor
from godot_safe_rl.specs.game import Game
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.training.teams.matches import Match
from godot_safe_rl.training.teams.snapshots import Snapshot, list_snapshot_paths, load_snapshot

_AUDITED_SNAPSHOT_COUNT = 3


class Player(Protocol):
    def create_actor(self, rng: np.random.Generator) -> Actor: ...


@dataclass
class Lineup:
    """The game processes read it at each step, so a change takes effect at once."""

    partners: dict[str, Player] = field(default_factory=dict)
    """By policy name. A policy that has no entry acts at random."""
    learners: set[str] = field(default_factory=set)
    """The policies whose actions each step waits for."""
    draw_opponent: Callable[[np.random.Generator], Snapshot] | None = None
    """Set for self-play. It picks the away team's policies for one match."""
    record_result: Callable[[Match, Snapshot, float], None] = lambda *_: None
    validate_games: Callable[[Mapping[str, Game]], None] = lambda _: None
    """Receives a launched process's games, by policy name."""


class LineupKey(NamedTuple):
    """The fields of a `GameKey` that identify the other policies."""

    partners: PolicyDigests = ()
    opponents: PolicyDigests = ()

    @classmethod
    def from_audit(cls, audit: Audit) -> "LineupKey":
        return cls(audit.sample.game.partners, audit.sample.game.opponents) if audit.sample else cls()


@dataclass(frozen=True)
class StoredLineup:
    """Fixed policies from a run's files."""

    partners: Mapping[str, Policy]
    opponents: Sequence[Snapshot] = ()
    """Each match draws one."""

    def create_lineup(self) -> Lineup:
        def draw_opponent(rng: np.random.Generator) -> Snapshot:
            return self.opponents[rng.integers(len(self.opponents))]

        return Lineup(
            dict(self.partners),
            draw_opponent=draw_opponent if self.opponents else None,
            validate_games=self._validate_games,
        )

    def _validate_games(self, games: Mapping[str, Game]) -> None:
        """Every policy but the audited one needs a partner that fits it."""
        if len(games) != len(self.partners) + 1 or self.partners.keys() - games.keys():
            raise UsageError(
                f"The game now has the policies {', '.join(games)}, but this policy was trained with "
                f"{', '.join(self.partners) or 'no other'}. Train a new run."
            )
        for name, policy in self.partners.items():
            policy.validate_interface(games[name].spec.interface)

    def compute_key(self) -> LineupKey:
        opponents = [item for snapshot in self.opponents for item in snapshot.policies.items()]
        return LineupKey(_compute_digests(self.partners.items()), _compute_digests(opponents))


def _compute_digests(named_policies: Iterable[tuple[str, Policy]]) -> PolicyDigests:
    return tuple(sorted((name, policy.compute_digest()) for name, policy in named_policies))


def has_other_policies(record: RunRecord) -> bool:
    return bool(record.partner_names or record.settings.self_play)


def load_lineups(run_directory: RunDirectory, record: RunRecord, policy: Policy) -> dict[str, StoredLineup]:
    """Return each lineup that `policy` must hold its budgets with, by the name of its opponent.

    The first has the policies that would ship. Self-play adds snapshots from across the run.
    """
    parent = (
        RunDirectory(run_directory.path.resolve().parent.parent) if record.partner_names else run_directory
    )
    partners = {name: _load_partner(parent, name, run_directory) for name in record.partner_names}
    if not record.settings.self_play:
        return {"final": StoredLineup(partners)}
    if not (paths := list_snapshot_paths(parent)):
        raise UsageError(f"{parent.path} was trained with --self-play, but its snapshots/ is missing.")
    opponents = {"final": Snapshot(policies={**partners, str(record.settings.policy_name): policy})}
    for position in range(_AUDITED_SNAPSHOT_COUNT):
        index = position * len(paths) // _AUDITED_SNAPSHOT_COUNT
        opponents[f"snapshot {index}"] = load_snapshot(paths[index])
    return {name: StoredLineup(partners, [opponent]) for name, opponent in opponents.items()}


def _load_partner(parent: RunDirectory, name: str, run_directory: RunDirectory) -> Policy:
    partner = parent.get_policy(name)
    if not partner.path.is_dir():
        raise UsageError(
            f"{run_directory.path} was trained with the policy {name!r}, but {partner.path} is missing. "
            "Copy or move a run with several policies as a whole."
        )
    return partner.load_policy()
