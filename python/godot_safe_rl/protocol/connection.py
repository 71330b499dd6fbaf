"""A connection to a game, and the game's process if the trainer launched it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from godot_safe_rl.engine.process import GameProcess
from godot_safe_rl.errors import MALFORMED_DATA_ERRORS, GameError, UsageError
from godot_safe_rl.protocol.codec import parse_message
from godot_safe_rl.protocol.framing import FramedSocket


class GameConnection:
    def __init__(
        self, channel: FramedSocket, process: GameProcess | None = None, exit_timeout: float = 2
    ) -> None:
        """`close` waits `exit_timeout` seconds for the process to exit, then kills it."""
        self._exit_timeout = exit_timeout
        self.channel = channel
        self._process = process
        self._is_annotating = False

    def send(self, message: dict[str, Any]) -> None:
        with self.annotate_errors():
            self.channel.send_json(message)

    def receive(self) -> dict[str, Any]:
        """Receive a JSON message. Raises if the game has logged a script error."""
        with self.annotate_errors():
            message = parse_message(self.channel.receive())
            if self._process:
                self._process.raise_on_script_error()
            return message

    def close(self) -> None:
        with suppress(GameError):
            self.channel.send_json({"type": "close"})
        self.channel.close()
        if self._process:
            self._process.stop(self._exit_timeout)

    @contextmanager
    def close_on_error(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    @contextmanager
    def annotate_errors(self, malformed: str = "") -> Iterator[None]:
        """Append the game's output to any `GameError`.

        :param malformed: The name of the data being parsed. If set, a parsing exception is a `GameError` too.
        """
        is_outermost, self._is_annotating = not self._is_annotating, True
        try:
            try:
                yield
            except MALFORMED_DATA_ERRORS as error:
                if not malformed or isinstance(error, UsageError):
                    raise
                raise GameError(f"The game sent a malformed {malformed}: {error!r}") from error
        except GameError as error:
            if self._process is None or not is_outermost:
                raise
            raise self._process.annotate_error(error) from error
        finally:
            self._is_annotating = not is_outermost
