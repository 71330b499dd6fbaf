"""A launched game process, and its output."""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psutil

from godot_safe_rl.engine.fatal_errors import describe_fatal_error
from godot_safe_rl.errors import GameError

_ANSI_ESCAPE = re.compile(r"\x1b\[[0-9;]*m")
# Kills the game when stdin closes, which any exit of the trainer causes. A hung game cannot detect that.
_REAPER_SCRIPT = "import os, sys; sys.stdin.read(); getattr(os, 'killpg', os.kill)(int(sys.argv[1]), 9)"
# A separate process group, so that Ctrl-C reaches only the trainer, which can then save the run.
NEW_PROCESS_GROUP_OPTIONS: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    NEW_PROCESS_GROUP_OPTIONS = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


class GameProcess:
    """Runs a game, and keeps the tail of its output for error messages."""

    def __init__(self, command: Sequence[str]) -> None:
        try:
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                encoding="utf-8",
                errors="replace",
                # Huge pages speed up a scene of many nodes, where the C library is GNU's.
                env={"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", **os.environ},
                **NEW_PROCESS_GROUP_OPTIONS,
            )
        except OSError as error:
            raise GameError(f"Could not start {command[0]}: {error.strerror}") from error
        self._reaper = subprocess.Popen(
            [sys.executable, "-IS", "-c", _REAPER_SCRIPT, str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **NEW_PROCESS_GROUP_OPTIONS,
        )
        if sys.platform == "linux":
            # Otherwise a woken game can preempt the trainer before it has sent the next game's actions.
            with suppress(OSError):
                os.sched_setscheduler(self._process.pid, os.SCHED_BATCH, os.sched_param(0))
        self._output_tail: deque[str] = deque(maxlen=20)
        self._fatal_error: str | None = None
        self._fatal_error_lines: list[str] = []
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._reader.start()

    def set_batch_scheduling(self) -> None:
        """On Linux, keep the game from preempting the trainer, which sends actions and then updates."""
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setscheduler(self._process.pid, os.SCHED_BATCH, os.sched_param(0))

    def raise_on_script_error(self) -> None:
        """Raise if the output has a script error or a fatal engine error, which only a SafeSync reports."""
        if self._fatal_error:
            raise GameError(self._fatal_error)

    def raise_on_startup_failure(self) -> None:
        """Raise if the game has failed or exited before connecting."""
        self.raise_on_script_error()
        if (status := self._process.poll()) is not None:
            raise GameError(f"The game exited with status {status} before it connected.")

    def owns_socket(self, client: socket.socket) -> bool:
        """Return whether the peer of `client` is the game process or one of its descendants."""
        ports = client.getpeername()[1], client.getsockname()[1]
        with suppress(psutil.NoSuchProcess):
            game = psutil.Process(self._process.pid)
            for process in [game, *game.children(recursive=True)]:
                with suppress(psutil.Error):
                    if any(
                        c.raddr and (c.laddr[1], c.raddr[1]) == ports for c in process.net_connections("tcp")
                    ):
                        return True
        return False

    def stop(self, timeout: float) -> None:
        """Wait `timeout` seconds for the game to exit, then kill it."""
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            if sys.platform != "win32":
                # The engine may be the child of a script, or of Flatpak.
                with suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
        for process in (self._process, self._reaper):
            process.kill()
            process.wait()
        assert self._reaper.stdin is not None
        self._reaper.stdin.close()
        self._reader.join(1)

    def annotate_error(self, error: GameError) -> GameError:
        """Stop the game, and return the error with its last output."""
        self.stop(timeout=0.2)
        lines = self._fatal_error_lines or list(self._output_tail)
        return type(error)("\n  ".join([f"{error}\nThe game's output:", *lines]))

    def _read_output(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            while line := output.readline(2000):
                line = _ANSI_ESCAPE.sub("", line).rstrip()
                self._fatal_error = self._fatal_error or describe_fatal_error(line)
                # The line after an error gives the file and the line number.
                if self._fatal_error and len(self._fatal_error_lines) < 2:
                    self._fatal_error_lines.append(line)
                if line:
                    self._output_tail.append(line)
