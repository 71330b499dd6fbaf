"""Games that run on a Ray cluster, each in an actor."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from godot_safe_rl.backends.launch import distribute_agents
from godot_safe_rl.backends.proxy import GameServer, ProxyGame
from godot_safe_rl.defaults import MAX_DEFAULT_ACTORS
from godot_safe_rl.distributed import cluster
from godot_safe_rl.distributed.game_archive import GameArchive
from godot_safe_rl.engine.project import PathLike
from godot_safe_rl.errors import GameError, UsageError
from godot_safe_rl.specs.game import Game, Launcher, derive_game_seed

LauncherFactory = Callable[[PathLike, Sequence[int]], Launcher]
"""Creates a node's launcher, from the game's path on that node and each process's agent count."""

# Added to the game's timeout, so that a hung game is reported by its own node, with its output.
_TIMEOUT_MARGIN_SECONDS = 10


class RemoteLauncher:
    """A launcher that sends the game to the cluster. A seed gives the same steps as on one machine."""

    def __init__(
        self,
        address: str,
        game: PathLike | None,
        launcher_factory: LauncherFactory,
        agents: int | None,
        processes: int | None,
        timeout: float,
    ) -> None:
        game_archive = GameArchive.from_game(game)
        cluster.connect_cluster(address)
        cpu_count = cluster.count_cpus()
        self._agent_counts = distribute_agents(agents, processes, max(1, min(cpu_count, MAX_DEFAULT_ACTORS)))
        if len(self._agent_counts) > cpu_count:
            raise UsageError(
                f"Cannot run {len(self._agent_counts)} processes on a cluster of {cpu_count} CPUs."
            )
        self._archive_ref, self._launcher_factory, self._timeout = (
            cluster.put_object(game_archive),
            launcher_factory,
            timeout,
        )

    def __call__(self, seed: int) -> list[Game]:
        actor_timeout = self._timeout + _TIMEOUT_MARGIN_SECONDS
        with ExitStack() as cleanup:
            actors = [cluster.RemoteActor() for _ in self._agent_counts]
            for actor in actors:
                cleanup.callback(actor.kill)
            launches = []
            for index, (actor, agents) in enumerate(zip(actors, self._agent_counts, strict=True)):
                if not cluster.is_ready(actor.scheduled, actor_timeout):
                    raise GameError(
                        f"The cluster did not schedule {len(actors)} games in {actor_timeout:g} s. "
                        "Lower --processes."
                    )
                cluster.get_result(actor.scheduled)
                launches.append(
                    actor.start(
                        _create_server,
                        self._archive_ref,
                        self._launcher_factory,
                        agents,
                        derive_game_seed(seed, index),
                    )
                )
            for launch in launches:
                cluster.get_result(launch)
            games: list[Game] = [ProxyGame(_ActorClient(actor, actor_timeout)) for actor in actors]
            cleanup.pop_all()
        return games


@dataclass(frozen=True)
class _ActorClient:
    actor: cluster.RemoteActor
    timeout: float

    def call(self, method: str, *arguments: Any) -> Callable[[], Any]:
        return partial(cluster.get_result, self.actor.call(method, *arguments), self.timeout)

    def kill(self) -> None:
        self.actor.kill()


def _create_server(
    game_archive: GameArchive, launcher_factory: LauncherFactory, agents: int, seed: int
) -> GameServer:
    return GameServer(launcher_factory(game_archive.unpack(), [agents]), seed)
