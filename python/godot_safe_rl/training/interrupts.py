"""Handles Ctrl-C and termination signals."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


class Interrupts:
    """Raises each signal as SystemExit, so that cleanup code saves the run and stops the games."""

    def __init__(self) -> None:
        self._is_deferred = False
        self._pending_signal: int | None = None

    def install(self) -> None:
        for signal_number in _SIGNALS:
            # An ignored signal stays ignored, as nohup needs. SIGINT is the exception, because a shell
            # ignores it for every background job.
            if signal_number == signal.SIGINT or signal.getsignal(signal_number) != signal.SIG_IGN:
                signal.signal(signal_number, self._handle_signal)

    def defer(self) -> None:
        """Defer signals until `resume`, for example during a weight update or a save."""
        self._is_deferred = True

    def resume(self) -> None:
        self._is_deferred = False
        if (signal_number := self._pending_signal) is not None:
            self._pending_signal = None
            raise SystemExit(128 + signal_number)

    @contextmanager
    def defer_within_block(self) -> Iterator[None]:
        self.defer()
        try:
            yield
        finally:
            self.resume()

    def _handle_signal(self, signal_number: int, _frame: FrameType | None) -> None:
        self._pending_signal = signal_number
        if not self._is_deferred:
            self.resume()


interrupts = Interrupts()
