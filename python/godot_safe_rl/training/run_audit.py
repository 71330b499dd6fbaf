"""Audits a stored run, and finds the verdict that holds for its game as it now is."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from godot_safe_rl.audit.auditor import Auditor
from godot_safe_rl.audit.caps import EpisodeMaxima
from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.evidence import Evidence
from godot_safe_rl.audit.game_key import GameKey
from godot_safe_rl.audit.opponents import combine_evaluations
from godot_safe_rl.audit.records import Audit
from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.constraints.budget import (
    Budget,
    Limit,
    override_budgets,
    parse_caps,
    parse_threshold,
    to_threshold,
)
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.game_location import locate_run_game
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.trusted_games import trust_game
from godot_safe_rl.training.game_source import GameSource, get_game_identity, parse_gym_id
from godot_safe_rl.training.teams.lineup import has_other_policies, load_lineups
from godot_safe_rl.training.teams.team_source import create_team_target


@dataclass(frozen=True)
class StoredVerdict:
    evaluation: Evaluation | None
    audits: list[Audit]
    """Those that the evaluation rests on."""
    is_stale: bool = False
    """The game's files, or the other policies that played, have changed since."""
    is_verified: bool = False
    """The game's files were compared with those that were audited."""


def find_stored_verdict(
    run_directory: RunDirectory,
    record: RunRecord,
    policy: Policy,
    compute_digest: Callable[[GameSource], str] = GameSource.compute_content_digest,
) -> StoredVerdict:
    """Derive the verdict from the run's files, and check it against the game's. This starts no program."""
    evidence = run_directory.load_evidence()
    audits = evidence.get_audits(policy)
    samples = [audit.sample for audit in audits if audit.sample and audit.sample.is_run_game]
    if not samples:
        evaluation = run_directory.find_unkeyed_evaluation(policy)
        return StoredVerdict(evaluation, [audit for audit in audits if audit.evaluation == evaluation])
    content, game = None, locate_run_game(run_directory, record)
    if game != "" and not parse_gym_id(game):
        with suppress(UsageError, OSError):
            content = compute_digest(GameSource(game, None, None))
    sample = next((sample for sample in reversed(samples) if sample.game.content == content), samples[-1])
    budgets = get_required_budgets(record, policy, sample.game_budgets)
    keys = _list_required_keys(run_directory, record, policy, sample.game)
    evaluation = _evaluate_keys(evidence, policy, keys, budgets)
    audited_keys = keys.values() if evaluation else [sample.game]
    return StoredVerdict(
        evaluation or evidence.evaluate(policy, sample.game, budgets),
        [audit for key in audited_keys for audit in evidence.get_audits(policy, key)],
        is_stale=evaluation is None or content not in (None, sample.game.content),
        is_verified=content is not None,
    )


def _list_required_keys(
    run_directory: RunDirectory, record: RunRecord, policy: Policy, game: GameKey
) -> dict[str, GameKey]:
    """Return `game` with each of the current lineups that a verdict on `policy` needs, by opponent."""
    lineups = load_lineups(run_directory, record, policy)
    return {name: game.model_copy(update=lineup.compute_key()._asdict()) for name, lineup in lineups.items()}


def _evaluate_keys(
    evidence: Evidence, policy: Policy, keys: Mapping[str, GameKey], budgets: Sequence[Budget]
) -> Evaluation | None:
    """Returns None unless there are episodes for each of `keys`."""
    evaluations = {
        name: item for name, key in keys.items() if (item := evidence.evaluate(policy, key, budgets))
    }
    return combine_evaluations(evaluations) if len(evaluations) == len(keys) else None


def get_required_budgets(
    record: RunRecord, policy: Policy, game_budgets: Mapping[str, Limit]
) -> list[Budget]:
    """Return the policy's budgets, with each that the game has since added or tightened in its place."""
    budgets = {budget.name: budget for budget in parse_threshold(policy.budgets)}
    # An older run did not record the game's budgets, but has them unless it overrode them.
    fallback = game_budgets if record.settings.budget else policy.budgets
    original_budgets = parse_threshold(fallback if record.game_budgets is None else record.game_budgets)
    for budget in parse_threshold(game_budgets):
        trained = budgets.get(budget.name)
        is_looser = trained is not None and trained.implies(budget)
        if budget not in original_budgets and not is_looser:
            budgets[budget.name] = budget
    return list(budgets.values())


@dataclass(frozen=True)
class _GameState:
    key: GameKey
    cost_names: list[str]
    budgets: list[Budget]
    """Those that the policy must hold."""


class RunAuditor:
    """Plays a run's policy on the run's game, or on `game`."""

    def __init__(self, run_directory: RunDirectory, game: Path | None, godot: Path | None) -> None:
        self._run_directory, self.run_path = run_directory, run_directory.path
        self._record, self._policy = run_directory.load_record(), run_directory.load_policy()
        self.source = GameSource.from_run(run_directory, game, godot)
        run_game = locate_run_game(run_directory, self._record)
        is_missing = run_game is not None and not (
            parse_gym_id(run_game) or (run_game and Path(run_game).exists())
        )
        self._moved_game = get_game_identity(game) if game and is_missing else None
        self._is_run_game = is_missing or game is None or get_game_identity(game) == run_game
        self._evidence = run_directory.load_evidence()

    def find_current_evaluation(self) -> Evaluation | None:
        """Derive the verdict from the episodes of the game as it now launches, if there are enough."""
        policy, budgets = self._policy, self._state.budgets
        keys = _list_required_keys(self._run_directory, self._record, policy, self._state.key)
        if any(self._evidence.is_unfinished(policy, key, budgets) for key in keys.values()):
            return None
        return _evaluate_keys(self._evidence, policy, keys, budgets)

    def audit_policy(
        self,
        seed: int,
        report_progress: Callable[[int], None],
        episodes: int | None = None,
        budget_options: Sequence[str] = (),
        cap_options: Sequence[str] = (),
        *,
        in_game: bool = False,
    ) -> Evaluation:
        budgets = override_budgets(self._state.budgets, budget_options, self._state.cost_names)
        run_caps = _parse_caps(self._record.settings.cap, parse_threshold(self._policy.budgets))
        caps = self._evidence.get_declared_caps(run_caps).override(_parse_caps(cap_options, budgets))

        def audit_source(source: GameSource) -> Evaluation:
            self.source, target = source, self._create_target(source)
            auditor = Auditor(
                target, budgets, episodes, caps, in_game, self._evidence, self._save_audit, report_progress
            )
            return auditor.audit_policy(self._policy, seed)

        return self.source.retry_with_agent_limit(audit_source)

    def _create_target(self, source: GameSource) -> AuditTarget:
        target = source.create_audit_target(self._record.agents, is_run_game=self._is_run_game)
        if has_other_policies(self._record):
            return create_team_target(source, self._run_directory, self._record, target)
        return target

    @cached_property
    def _state(self) -> _GameState:
        target = self._create_target(self.source)
        with target.open_games(1, 1, 0) as games:
            self._policy.validate_interface(games.interface)
            budgets = get_required_budgets(self._record, self._policy, to_threshold(games.budgets))
            state = _GameState(target.get_key(games), games.cost_names, budgets)
        for budget in budgets:
            if budget not in parse_threshold(self._policy.budgets):
                warnings.warn(
                    f"The game's budget for {budget.name} has changed to {budget.format_limit()} since "
                    "training, so the policy is audited against that.",
                    stacklevel=1,
                )
        if self._moved_game:
            trust_game(self._moved_game)
            self._run_directory.save_record(self._record.model_copy(update={"game": self._moved_game}))
        return state

    def _save_audit(self, audit: Audit) -> None:
        try:
            self._run_directory.add_audit(audit)
        except UsageError as error:
            warnings.warn(f"This audit is not kept in the run. {error}", stacklevel=1)


def _parse_caps(options: Sequence[str], budgets: Sequence[Budget]) -> EpisodeMaxima:
    return EpisodeMaxima.from_budgets(parse_caps(options, budgets), budgets)
