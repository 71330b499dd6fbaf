"""Waits on a pipe without blocking its other users."""

import os
import stat
import sys
import time
from contextlib import suppress

_POLL_SECONDS = 0.1


def wait_until_readable(descriptor: int) -> None:
    """Return when `descriptor` has data or is at end of file. It may consume one byte."""
    if sys.platform == "win32" and stat.S_ISFIFO(os.fstat(descriptor).st_mode):
        import _winapi
        import msvcrt

        # Windows serialises the operations on a pipe across all of its duplicated and inherited handles.
        # A pending read would block each process that starts, and each DLL that loads, with it as stdin.
        handle = msvcrt.get_osfhandle(descriptor)
        with suppress(BrokenPipeError):
            while not _winapi.PeekNamedPipe(handle)[0]:
                time.sleep(_POLL_SECONDS)
    else:
        os.read(descriptor, 1)
