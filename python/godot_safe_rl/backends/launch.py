"""Launches games, attaches to a game that the user starts, or has an attached game spawn workers."""

import os
import secrets
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from godot_safe_rl.backends.connect import connect_game
from godot_safe_rl.backends.startup_monitor import StartupMonitor
from godot_safe_rl.backends.virtual_display import open_display
from godot_safe_rl.defaults import AGENTS, HOST, MAX_DEFAULT_PROCESSES, TIMEOUT
from godot_safe_rl.engine.process import GameProcess
from godot_safe_rl.engine.project import Command
from godot_safe_rl.errors import GameError, UsageError
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.framing import Listener, has_sent_token
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.specs.game import Game, derive_game_seed
from godot_safe_rl.specs.limits import MAX_AGENTS

_RENDERING_ARGUMENTS = ["--rendered=1", "--disable-vsync", "--audio-driver", "Dummy"]
_camera_games: set[tuple[tuple[str, ...], tuple[str, ...]]] = set()
"""The command and the arguments of each game that was found to need rendering."""


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def distribute_agents(
    agents: int | None, processes: int | None, default_processes: int | None = None
) -> list[int]:
    """Return each process's agent count. The default is `default_processes` processes, or one per core."""
    agents = AGENTS if agents is None else agents
    if processes is None:
        processes = min(default_processes or min(count_cores(), MAX_DEFAULT_PROCESSES), agents)
    if not 1 <= processes <= agents:
        raise UsageError(f"processes is {processes}, but must be from 1 to agents={agents}.")
    if agents > MAX_AGENTS * processes:
        raise UsageError(
            f"agents is {agents:,} with processes={processes}. The limit is {MAX_AGENTS:,} per process."
        )
    return [(agents + index) // processes for index in reversed(range(processes))]


@dataclass(frozen=True)
class ProcessLauncher:
    """Starts games as child processes, each on a free port."""

    command: Command
    agents: Sequence[int | None]
    arguments: Sequence[str] = ()
    window: bool = False
    movie: Path | None = None
    """The path of a video to record from the window."""
    options: HandshakeOptions = field(default_factory=HandshakeOptions)
    timeout: float = TIMEOUT

    def __call__(self, seed: int) -> list[Game]:
        """A game that observes a camera is launched again with rendering, which a headless one lacks."""
        key = self.command.arguments, tuple(self.arguments)
        if self.window or key not in _camera_games:
            games = self._launch_games(seed, is_rendered=False)
            if self.window or not games[0].spec.needs_rendering:
                return games
            _camera_games.add(key)
            for game in games:
                game.close()
        return self._launch_games(seed, is_rendered=True)

    def _launch_games(self, seed: int, *, is_rendered: bool) -> list[Game]:
        mode_arguments = _RENDERING_ARGUMENTS if is_rendered else ["--headless"]
        # A fixed frame rate decouples the game from real time, and does not change the tick length.
        display_arguments = (
            [] if self.window else [*mode_arguments, "--fixed-fps", str(self.command.tick_rate)]
        )
        display_arguments += (
            ["--write-movie", str(self.movie.absolute()), "--fixed-fps", "30"] if self.movie else []
        )
        with ExitStack() as cleanup:
            launches, token = [], secrets.token_hex()
            program = [*(open_display(cleanup) if is_rendered else []), *self.command.arguments]
            for index, agents in enumerate(self.agents):
                listener = Listener()
                cleanup.callback(listener.close)
                game_arguments = [
                    "--launched=1",
                    f"--port={listener.port}",
                    f"--env_seed={derive_game_seed(seed, index)}",
                ]
                game_arguments += [f"--trainer_token={token}"]
                # The godot-rl plugin's Sync would otherwise use the speed in its scene.
                game_arguments += ["--speedup=1"] + ([] if agents is None else [f"--agents={agents}"])
                process = GameProcess([*program, *display_arguments, *game_arguments, *self.arguments])
                cleanup.callback(process.stop, timeout=0)
                launches.append((listener, process))
            games = [self._accept_game(listener, process, token) for listener, process in launches]
            cleanup.pop_all()
        if not self.window:
            for _, process in launches:
                process.set_batch_scheduling()
        return games

    def _accept_game(self, listener: Listener, process: GameProcess, token: str) -> Game:
        monitor = StartupMonitor(self.command, self.timeout)

        def is_game(client: socket.socket) -> bool:
            # The godot-rl plugin does not send the token.
            return has_sent_token(token, client) or process.owns_socket(client)

        def raise_on_failure() -> None:
            process.raise_on_startup_failure()
            monitor.poll()

        try:
            channel = listener.accept(self.timeout, raise_on_failure, is_game)
        except GameError as error:
            raise process.annotate_error(error) from error
        return connect_game(GameConnection(channel, process, self.timeout if self.movie else 2), self.options)


@dataclass(frozen=True)
class WorkerLauncher:
    """Makes an attached game spawn headless workers. They exit when their connection closes."""

    host: Game
    agents: Sequence[int]
    options: HandshakeOptions = field(default_factory=HandshakeOptions)
    address: str = HOST
    timeout: float = TIMEOUT

    def __call__(self, seed: int) -> list[Game]:
        with ExitStack() as cleanup:
            listeners = [Listener(host=self.address) for _ in self.agents]
            token = secrets.token_hex()
            has_images = any(observation.is_image for observation in self.host.spec.interface.observations)
            for index, (listener, agents) in enumerate(zip(listeners, self.agents, strict=True)):
                cleanup.callback(listener.close)
                parameters = {"port": listener.port, "seed": derive_game_seed(seed, index), "agents": agents}
                self.host.send_message(
                    {"type": "helper", "token": token, "rendered": has_images, **parameters}
                )
            games = []
            for listener in listeners:
                channel = listener.accept(self.timeout, is_game=partial(has_sent_token, token))
                games.append(connect_game(GameConnection(channel), self.options))
                cleanup.callback(games[-1].close)
            cleanup.pop_all()
        return games


def attach_game(port: int, options: HandshakeOptions, host: str = HOST) -> Game:
    """Wait for a game that the user starts. There is no timeout, since it may be paused at a breakpoint."""
    listener = Listener(port, host)
    print(f"Waiting for a game on port {port}. Press Play in Godot.", file=sys.stderr)
    return connect_game(GameConnection(listener.accept(timeout=None)), options)
