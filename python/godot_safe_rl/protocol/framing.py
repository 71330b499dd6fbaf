"""Length-prefixed messages over TCP, as godot-rl frames them."""

import hmac
import json
import math
import socket
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from godot_safe_rl.defaults import HOST
from godot_safe_rl.errors import GameClosedError, GameError, UsageError
from godot_safe_rl.protocol.limits import MAX_MESSAGE_BYTES

_MAX_PENDING_CLIENTS = 32


class FramedSocket:
    """A socket to a game. A read or write that blocks for `timeout` seconds raises `GameError`."""

    def __init__(self, connection: socket.socket, timeout: float | None) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(timeout)
        self._socket = connection
        self._reader = connection.makefile("rb")
        self._is_quick_ack = False

    def enable_quick_ack(self) -> None:
        """Acknowledge each length prefix at once, on Linux.

        A peer without TCP_NODELAY sends a message's body only then, and a delayed ACK takes 40 ms.
        """
        self._is_quick_ack = True

    def send(self, payload: bytes) -> None:
        try:
            self._socket.sendall(_add_length_prefix(payload))
        except OSError as error:
            raise self._build_error(error) from error

    def send_json(self, message: dict[str, Any]) -> None:
        self.send(json.dumps(message).encode())

    def receive(self) -> bytes:
        size = int.from_bytes(self._read_exactly(4), "little")
        if size > MAX_MESSAGE_BYTES:
            raise GameError(f"The game announced {size:,} bytes. The limit is {MAX_MESSAGE_BYTES:,}.")
        if sys.platform == "linux" and self._is_quick_ack:
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return self._read_exactly(size)

    def close(self) -> None:
        # Shutting down first wakes any thread that is waiting to read.
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._reader.close()
        self._socket.close()

    def _read_exactly(self, size: int) -> bytes:
        try:
            data = self._reader.read(size)
        except (OSError, ValueError) as error:
            raise self._build_error(error) from error
        if len(data) < size:
            raise self._build_error(None)
        return data

    def _build_error(self, cause: Exception | None) -> GameError:
        if isinstance(cause, TimeoutError):
            return GameError(f"The game did not answer for {self._socket.gettimeout():g} s.")
        return GameClosedError("The game closed the connection.")


class Listener:
    """A listening socket that a game connects to. Port 0 selects a free port."""

    def __init__(self, port: int = 0, host: str = HOST) -> None:
        try:
            self._socket = socket.create_server((host, port))
        except (OSError, OverflowError, UnicodeError) as error:
            raise UsageError(
                f"Port {port} is taken or not allowed on {host} ({error}). "
                "Stop what uses it, or pick another with --port."
            ) from error
        self._socket.settimeout(0.02)
        self.port: int = self._socket.getsockname()[1]

    def accept(
        self,
        timeout: float | None,
        on_poll: Callable[[], None] = lambda: None,
        is_game: Callable[[socket.socket], bool] = lambda _: True,
    ) -> FramedSocket:
        """Wait for a client that satisfies `is_game`, then close the other clients and release the port.

        `is_game` must not block, and is polled until it returns True. `on_poll` may raise to abort.
        """
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        clients: list[socket.socket] = []
        try:
            while time.monotonic() < deadline:
                with suppress(TimeoutError, ConnectionError):
                    clients.append(self._socket.accept()[0])
                for client in clients:
                    with suppress(OSError):
                        if is_game(client):
                            clients.remove(client)
                            return FramedSocket(client, timeout)
                if len(clients) > _MAX_PENDING_CLIENTS:
                    clients.pop(0).close()
                on_poll()
        finally:
            for connection in (self._socket, *clients):
                connection.close()
        raise GameError(
            f"The game did not connect in {timeout:g} s. "
            "Does its scene have a SafeSync node, or godot-rl's Sync in training mode?"
        )

    def close(self) -> None:
        self._socket.close()


def has_sent_token(token: str, client: socket.socket) -> bool:
    """Return whether the client's first message is a `hello` with `token`."""
    expected = _add_length_prefix(
        json.dumps({"type": "hello", "token": token}, separators=(",", ":")).encode()
    )
    client.setblocking(False)
    try:
        return hmac.compare_digest(client.recv(len(expected), socket.MSG_PEEK), expected)
    except BlockingIOError:
        return False


def _add_length_prefix(payload: bytes) -> bytes:
    return len(payload).to_bytes(4, "little") + payload
