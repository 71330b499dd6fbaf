"""A Python process on this machine that serves one game."""

import multiprocessing
import signal
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from threadpoolctl import threadpool_limits

from godot_safe_rl.backends.proxy import GameServer
from godot_safe_rl.errors import GameError, SafeRLError
from godot_safe_rl.specs.game import Launcher


class Worker:
    """An `RpcClient`. Its process exits when the parent's end of the pipe closes, also after a crash."""

    def __init__(self, launcher: Launcher, seed: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, child_pipe = context.Pipe()
        self._process = context.Process(target=_serve_game, args=(child_pipe, launcher, seed), daemon=True)
        self._process.start()
        child_pipe.close()

    def call(self, method: str, *arguments: Any) -> Callable[[], Any]:
        # If the worker has exited, `_receive_result` reports it.
        with suppress(OSError):
            self._pipe.send((method, arguments))
        return self._receive_result

    def kill(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()

    def _receive_result(self) -> Any:
        try:
            result = self._pipe.recv()
        except (EOFError, OSError) as error:
            raise GameError("A process of the environment has ended.") from error
        if isinstance(result, SafeRLError):
            raise result
        return result


def _serve_game(pipe: Any, launcher: Launcher, seed: int) -> None:
    # Ctrl-C reaches the trainer too, which saves the run before it kills the workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    with suppress(EOFError, ConnectionError):
        try:
            server = GameServer(launcher, seed)
            while True:
                method, arguments = pipe.recv()
                pipe.send(getattr(server, method)(*arguments))
        except SafeRLError as error:
            pipe.send(error)
        except Exception:
            pipe.send(GameError(f"The environment failed:\n{traceback.format_exc()}"))
        # Closing the pipe with an unread request could discard the error response.
        while True:
            pipe.recv()
