"""The pipes of `godot-safe-rl --piped COMMAND`. docs/dock.md lists the events.

stdout carries one JSON event per line, each with a "type", and stderr carries all text.
"""

import _thread
import json
import os
import sys
import threading
import time
from collections.abc import Hashable
from contextlib import suppress
from typing import Any

from godot_safe_rl.engine.pipes import wait_until_readable

_THROTTLE_SECONDS = 0.2


class EventPipe:
    """It discards events until `open` is called."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._due_times: dict[Hashable, float] = {}

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    def open(self) -> None:
        """Reserve stdout for events, and stdin for a stop request. Other output then goes to stderr."""
        sys.stdout.flush()
        self._descriptor = os.dup(1)
        os.dup2(2, 1)
        _interrupt_on_stdin()

    def write(self, type: str, **fields: Any) -> None:
        if self._descriptor is None:
            return
        data = f"{json.dumps({'type': type, **fields})}\n".encode()
        # If the reader has exited, stdin is closed too, and that stops the command.
        with suppress(OSError):
            while data:
                data = data[os.write(self._descriptor, data) :]

    def write_throttled(self, type: str, **fields: Any) -> None:
        """Write the event, unless one of its `type` was written in the last `_THROTTLE_SECONDS`."""
        if self.is_open and self.is_due(type):
            self.write(type, **fields)

    def is_due(self, key: Hashable) -> bool:
        """Return True at most once in `_THROTTLE_SECONDS` for each `key`."""
        if (now := time.monotonic()) < self._due_times.get(key, 0.0):
            return False
        self._due_times[key] = now + _THROTTLE_SECONDS
        return True


def _interrupt_on_stdin() -> None:
    """Simulate Ctrl-C when stdin has data or is closed. Godot can send no signal except a kill."""

    def wait_for_stdin() -> None:
        wait_until_readable(0)
        _thread.interrupt_main()

    threading.Thread(target=wait_for_stdin, daemon=True).start()


events = EventPipe()
