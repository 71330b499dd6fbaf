"""The backend for a game with a SafeSync node. Each policy that the trainer controls is one `Game`."""

import json
from collections.abc import Sequence
from typing import Any

from godot_safe_rl.errors import UsageError
from godot_safe_rl.protocol.codec import RESET, STEP, Codec
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.specs.game import Game, GameSpec
from godot_safe_rl.specs.step import Array, Step


class SafeSyncProcess:
    """One game process. Its policies share a world, so they step and reset together."""

    def __init__(self, connection: GameConnection, specs: Sequence[GameSpec]) -> None:
        self.connection = connection
        self.games = {spec.policy_name: SafeSyncGame(self, spec) for spec in specs}
        self._commands: dict[str, tuple[int, bytes]] = {}
        self._expected_kind: int | None = None
        self._steps: dict[str, Step] = {}

    def submit_command(self, policy_name: str, kind: int, payload: bytes) -> None:
        """Send the commands once every policy has one. `kind` is that of the frame that answers `payload`."""
        self._commands[policy_name] = kind, payload
        if len(self._commands) < len(self.games):
            return
        commands, self._commands = self._commands, {}
        if any(other_kind != kind for other_kind, _ in commands.values()):
            raise UsageError(
                f"The policies {list(self.games)} share a world, so all must reset, or all step."
            )
        self._expected_kind, self._steps = kind, {}
        with self.connection.annotate_errors():
            # One reset serves every policy, and the game expects the actions in the order of its policies.
            for name in self.games if kind == STEP else list(commands)[:1]:
                self.connection.channel.send(commands[name][1])

    def receive_step(self, policy_name: str) -> Step:
        if self._expected_kind is not None:
            kind, self._expected_kind = self._expected_kind, None
            with self.connection.annotate_errors():
                for name, game in self.games.items():
                    self._steps[name] = game.codec.decode(self.connection.channel.receive(), kind)
        if policy_name not in self._steps:
            missing_names = [name for name in self.games if name not in self._commands]
            raise UsageError(f"No step is pending: the policies {missing_names} must first act or reset.")
        return self._steps.pop(policy_name)


class SafeSyncGame:
    """Implements `Game` for the agents of one policy."""

    def __init__(self, process: SafeSyncProcess, spec: GameSpec) -> None:
        self.process = process
        self.spec = spec
        self.codec = Codec(spec)

    @property
    def cost_names(self) -> list[str]:
        return self.codec.cost_names

    def send_reset(self, seed: int | None = None) -> None:
        message = {"type": "reset"} | ({} if seed is None else {"seed": seed})
        self.process.submit_command(self.spec.policy_name, RESET, json.dumps(message).encode())

    def send_actions(self, rows: Array | None) -> None:
        payload = b'{"type": "play"}' if rows is None else self.codec.encode_actions(rows)
        self.process.submit_command(self.spec.policy_name, STEP, payload)

    def receive_step(self) -> Step:
        return self.process.receive_step(self.spec.policy_name)

    def send_message(self, message: dict[str, Any]) -> None:
        self.process.connection.send(message | {"policy_name": self.spec.policy_name})

    def send_request(self, message: dict[str, Any]) -> Any:
        self.send_message(message)
        return self.process.connection.receive().get("returns")

    def close(self) -> None:
        self.process.connection.close()


def get_policy_games(game: Game) -> dict[str, Game]:
    """Return a game for each policy in the process of `game`, which was opened with `all_policies`.

    Call `send_reset` or `send_actions` on all of them, and then `receive_step` on all of them.
    """
    if not isinstance(game, SafeSyncGame):
        raise UsageError("Several policies can be trained at once only in a local game with a SafeSync node.")
    return dict(game.process.games)
