"""Creates a game's launcher from the user's options."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from godot_safe_rl.backends.launch import ProcessLauncher, distribute_agents
from godot_safe_rl.engine.project import PathLike, prepare_command
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.specs.game import Launcher


@dataclass(frozen=True)
class LaunchOptions:
    """Launch settings that apply on any machine."""

    godot: PathLike | None
    handshake_options: HandshakeOptions
    timeout: float
    arguments: Sequence[str] = ()

    def create_headless_launcher(
        self, game: PathLike | None, agents: int | None, processes: int | None, ray: str | None
    ) -> Launcher:
        if ray is None:
            return self.create_local_launcher(game, distribute_agents(agents, processes))
        from godot_safe_rl.distributed.remote_games import RemoteLauncher

        return RemoteLauncher(ray, game, self.create_local_launcher, agents, processes, self.timeout)

    def create_local_launcher(
        self,
        game: PathLike | None,
        agent_counts: Sequence[int | None],
        *,
        window: bool = False,
        movie: Path | None = None,
    ) -> Launcher:
        command = prepare_command(game, self.godot)
        return ProcessLauncher(
            command, agent_counts, self.arguments, window, movie, self.handshake_options, self.timeout
        )
