"""A proxy for a game that runs in another Python process."""

from collections.abc import Callable
from typing import Any, Protocol

from godot_safe_rl.specs.game import GameSpec, Launcher
from godot_safe_rl.specs.step import Array, Step


class RpcClient(Protocol):
    """Calls a `GameServer` in the other process."""

    def call(self, method: str, *arguments: Any) -> Callable[[], Any]:
        """Start the call, and return a function that blocks until its result arrives."""

    def kill(self) -> None: ...


class GameServer:
    """The server side of a `ProxyGame`."""

    def __init__(self, launcher: Launcher, seed: int) -> None:
        (self._game,) = launcher(seed)

    def get_description(self) -> tuple[GameSpec, list[str]]:
        return self._game.spec, self._game.cost_names

    def call_game(self, method: str, argument: Any) -> Any:
        return getattr(self._game, method)(argument)

    def run_step(self, method: str, argument: Any) -> tuple[Step, list[str]]:
        self.call_game(method, argument)
        return self._game.receive_step(), self._game.cost_names


class ProxyGame:
    """Implements `Game`, with one remote call per step."""

    spec: GameSpec
    cost_names: list[str]
    _wait_for_step: Callable[[], tuple[Step, list[str]]]

    def __init__(self, client: RpcClient) -> None:
        self._client = client
        self.spec, self.cost_names = client.call("get_description")()

    def send_reset(self, seed: int | None = None) -> None:
        self._wait_for_step = self._client.call("run_step", "send_reset", seed)

    def send_actions(self, rows: Array | None) -> None:
        self._wait_for_step = self._client.call("run_step", "send_actions", rows)

    def receive_step(self) -> Step:
        step, self.cost_names = self._wait_for_step()
        return step

    def send_message(self, message: dict[str, Any]) -> None:
        self._client.call("call_game", "send_message", message)()

    def send_request(self, message: dict[str, Any]) -> Any:
        return self._client.call("call_game", "send_request", message)()

    def close(self) -> None:
        """A Godot process exits with its parent, so killing the server stops the game."""
        self._client.kill()
