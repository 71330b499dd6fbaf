"""Open the games that a run trains on: launched by the trainer, or started by the user in the editor."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from godot_safe_rl.audit.game_key import UNKNOWN_CONTENT
from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.launch import WorkerLauncher, distribute_agents
from godot_safe_rl.backends.viewer import Viewer
from godot_safe_rl.constraints.budget import override_budgets, to_threshold
from godot_safe_rl.defaults import HOST, OFF_POLICY_AGENTS
from godot_safe_rl.engine.project import PathLike
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm
from godot_safe_rl.storage.trusted_games import trust_game
from godot_safe_rl.training.auto_algorithm import resolve_algorithm
from godot_safe_rl.training.game_source import GameSource, attach_games, get_game_identity


class Session(NamedTuple):
    games: GameGroup
    """Those to train on."""
    viewer: Viewer | None
    audit_target: AuditTarget


@dataclass(frozen=True)
class SessionOptions:
    """The options of `train` that are not stored with the run, and so may differ when it is resumed."""

    game: PathLike | None
    godot: Path | None
    editor_address: tuple[str, int] | None
    """The host and port on which to wait for a game that the user starts."""
    process_count: int | None
    ray_address: str | None
    has_viewer: bool
    timeout: float
    report_choice: Callable[[str], None]
    """Receives the reason for the choice of `--algo auto`."""

    @contextmanager
    def open_games(self, run_directory: RunDirectory, record: RunRecord) -> Iterator[Session]:
        """Fills in the game and the budgets of `record`."""
        with ExitStack() as stack:
            if self.editor_address:
                session = self._attach_games(stack, record)
            else:
                source = replace(
                    GameSource.from_run(run_directory, self.game, self.godot), timeout=self.timeout
                )
                session = self._launch_games(stack, record, source)
            resolve_run_budgets(record, session.games)
            yield session

    def _launch_games(self, stack: ExitStack, record: RunRecord, source: GameSource) -> Session:
        settings = record.settings

        def launch_games(agent_count: int | None) -> GameGroup:
            return source.launch_headless(agent_count, settings.seed, self.process_count, self.ray_address)

        games = launch_games(self._choose_algorithm(record, launch_games))
        stack.enter_context(games)
        if source.game is not None:
            record.game = get_game_identity(source.game)
            trust_game(record.game)
        target = source.create_audit_target(games.launch_agent_count)
        if self.ray_address is not None:
            target = _reuse_games(target, games)
        if not self.has_viewer:
            return Session(games, None, target)
        viewer = stack.enter_context(closing(Viewer(source.launch_windowed(settings.seed))))
        return Session(games, viewer, target)

    def _attach_games(self, stack: ExitStack, record: RunRecord) -> Session:
        assert self.editor_address is not None
        settings, (host, port) = record.settings, self.editor_address
        attached = attach_games(self.game, host, port, settings.policy_name)
        handshake = HandshakeOptions(policy_name=settings.policy_name)

        def launch_workers(agents: int | None, processes: int | None, seed: int) -> GameGroup:
            agent_counts = distribute_agents(agents, processes)
            launcher = WorkerLauncher(attached.games[0], agent_counts, handshake, host, self.timeout)
            return GameGroup.launch(launcher, seed)

        target = AuditTarget(launch_workers, lambda: UNKNOWN_CONTENT, None, policy_name=settings.policy_name)
        if attached.spec.is_plugin:
            stack.enter_context(attached)
            self._choose_algorithm(record, lambda _: nullcontext(attached))
            return Session(attached, None, _reuse_games(target, attached))
        viewer = stack.enter_context(closing(Viewer(attached, is_required=True)))
        # A path that another machine reports must not be launched on this one.
        if host == HOST and attached.spec.path:
            record.game = attached.spec.path
            trust_game(record.game)
            target = GameSource(record.game, None, settings.policy_name).create_audit_target(None)
        launch_games = partial(launch_workers, processes=self.process_count, seed=settings.seed)
        games = stack.enter_context(launch_games(self._choose_algorithm(record, launch_games)))
        return Session(
            games, viewer, replace(target, open_games=launch_workers, max_agents=games.launch_agent_count)
        )

    def _choose_algorithm(
        self, record: RunRecord, launch: Callable[[int], AbstractContextManager[GameGroup]]
    ) -> int | None:
        """Resolve `--algo auto` in `record`, on games from `launch`. Returns the agent count to use."""
        off_policy_count = max(OFF_POLICY_AGENTS, self.process_count or 0)
        if record.settings.algo is Algorithm.AUTO:
            with launch(record.settings.agents or off_policy_count) as games:
                record.settings, reason = resolve_algorithm(record.settings, games)
            self.report_choice(reason)
        default_count = off_policy_count if record.settings.algo is Algorithm.TD3_LAGRANGIAN else None
        return record.settings.agents or record.agents or default_count


def resolve_run_budgets(record: RunRecord, games: GameGroup) -> None:
    """Fill in the budgets of a new run's `record`."""
    if record.budgets is None:
        budgets = override_budgets(games.budgets, record.settings.budget, games.cost_names)
        record.budgets, record.game_budgets = to_threshold(budgets), to_threshold(games.budgets)


def _reuse_games(target: AuditTarget, games: GameGroup) -> AuditTarget:
    """Audit on the training games, which have loaded their files and cannot be resized."""
    content = target.compute_content_digest()

    def open_games(_agents: int, _processes: int | None, seed: int) -> AbstractContextManager[GameGroup]:
        games.relaunch(seed)
        return nullcontext(games)

    return replace(target, open_games=open_games, compute_content_digest=lambda: content)
