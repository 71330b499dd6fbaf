"""Launches or attaches games according to the command-line options."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from godot_safe_rl import envs
from godot_safe_rl.audit.game_key import compute_content_digest, compute_env_digest
from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.gymnasium_game import GymnasiumLauncher, is_gym_id
from godot_safe_rl.backends.launch import attach_game, distribute_agents
from godot_safe_rl.backends.launch_options import LaunchOptions
from godot_safe_rl.defaults import GYM_AGENTS, TIMEOUT
from godot_safe_rl.engine.project import PathLike, locate_game, resolve_path
from godot_safe_rl.errors import AgentLimitError, UsageError
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.specs.game import Launcher
from godot_safe_rl.storage.game_location import locate_trusted_game
from godot_safe_rl.storage.run_directory import RunDirectory

_Result = TypeVar("_Result")


def resolve_seed(seed: int | None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed


def parse_gym_id(game: PathLike | None) -> str | None:
    """Return `game` if it is a Gymnasium id and not an existing path, or else None."""
    text = game and Path(game).as_posix()
    return text if text and is_gym_id(text) and not Path(text).exists() else None


def get_game_identity(game: PathLike) -> str:
    """Return the Gymnasium id or absolute path that run.json stores for `game`."""
    return parse_gym_id(game) or str(resolve_path(game))


@dataclass(frozen=True)
class GameSource:
    """A game, the engine to run it, and which of its agents to use."""

    game: PathLike | None
    godot: Path | None
    policy_name: str | None
    timeout: float = TIMEOUT
    arguments: tuple[str, ...] = ()
    all_policies: bool = False
    """Connect the agents of every policy name."""

    def __post_init__(self) -> None:
        if self.arguments and (env_id := parse_gym_id(self.game)):
            raise UsageError(
                f"--game-arg and --parameter are for a Godot game, but {env_id} is a Gymnasium id."
            )

    @classmethod
    def from_run(cls, run_directory: RunDirectory, game: PathLike | None, godot: Path | None) -> "GameSource":
        """`game` replaces the run's own."""
        record = run_directory.load_record()
        game = game or locate_trusted_game(run_directory, record)
        if game and not (parse_gym_id(game) or resolve_path(game).exists()):
            raise UsageError(f"There is no game at {game}. If it has moved, pass --game PATH.")
        return cls(game, godot, record.settings.policy_name, arguments=record.settings.get_game_arguments())

    @property
    def name(self) -> str:
        return "SafeRLEnv" if self.game is None else get_game_identity(self.game)

    def compute_content_digest(self) -> str:
        env_id = parse_gym_id(self.game)
        return compute_env_digest(env_id) if env_id else compute_content_digest(locate_game(self.game))

    def create_audit_target(self, max_agents: int | None, *, is_run_game: bool = True) -> AuditTarget:
        env_id = parse_gym_id(self.game)

        def open_games(agents: int, processes: int | None, seed: int) -> GameGroup:
            return self.launch_headless(min(agents, GYM_AGENTS) if env_id else agents, seed, processes)

        # Python does not reload an edited module, so its digest is computed once.
        compute_digest = cache(self.compute_content_digest) if env_id else self.compute_content_digest
        path = None if env_id else locate_game(self.game)
        return AuditTarget(
            open_games, compute_digest, path, self.arguments, self.policy_name, max_agents, is_run_game
        )

    def retry_with_agent_limit(self, use_source: Callable[["GameSource"], _Result]) -> _Result:
        """Call `use_source`, and again with a higher --max_agents whenever the game spawns too many."""
        source = self
        while True:
            try:
                return use_source(source)
            except AgentLimitError as error:
                source = replace(source, arguments=error.update_arguments(source.arguments))

    def launch_headless(
        self, agents: int | None, seed: int, processes: int | None = None, ray: str | None = None
    ) -> GameGroup:
        if env_id := parse_gym_id(self.game):
            if ray is not None:
                raise UsageError(f"{env_id} is a Gymnasium environment. `train --ray` takes a Godot game.")
            # A cheap environment's step takes less time than inter-process communication.
            agent_counts = distribute_agents(
                agents or GYM_AGENTS, processes, None if envs.is_safety_gymnasium_id(env_id) else 1
            )
            return GameGroup.launch(GymnasiumLauncher(env_id, agent_counts, envs.make_env), seed)
        return self._launch_group(self.create_launcher(self._count_game_agents(agents), processes, ray), seed)

    def create_launcher(self, agents: int | None, processes: int | None, ray: str | None = None) -> Launcher:
        """Return a launcher of a headless Godot game."""
        return self._launch_options.create_headless_launcher(self.game, agents, processes, ray)

    def launch_windowed(self, seed: int, agents: int | None = None, movie: Path | None = None) -> GameGroup:
        """Launch one process with a window. `agents` defaults to the game's own count."""
        if env_id := parse_gym_id(self.game):
            raise UsageError(f"{env_id} is a Gymnasium environment, and only a Godot game can be watched.")
        agent_counts = [self._count_game_agents(agents)]
        return self._launch_group(
            self._launch_options.create_local_launcher(self.game, agent_counts, window=True, movie=movie),
            seed,
        )

    def _count_game_agents(self, agents: int | None) -> int | None:
        """Return the agent count to launch the game with, for a group of `agents`."""
        return agents

    def _launch_group(self, launcher: Launcher, seed: int) -> GameGroup:
        return GameGroup.launch(launcher, seed)

    @property
    def _launch_options(self) -> LaunchOptions:
        handshake = (
            HandshakeOptions(all_policies=True)
            if self.all_policies
            else HandshakeOptions(policy_name=self.policy_name)
        )
        return LaunchOptions(self.godot, handshake, self.timeout, self.arguments)


def attach_games(
    game: PathLike | None, host: str, port: int, policy_name: str | None, speed: float | None = None
) -> GameGroup:
    if game is not None:
        raise UsageError("--editor waits for the game that you start, so leave out GAME.")
    return GameGroup([attach_game(port, HandshakeOptions(speed=speed, policy_name=policy_name), host)])
