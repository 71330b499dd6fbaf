"""Explains a launched game that does not connect."""

import sys
import time
from functools import cached_property

from godot_safe_rl.engine.project import Command
from godot_safe_rl.engine.scenes import SyncSearch, search_sync_nodes
from godot_safe_rl.errors import GameError

NOTICE_SECONDS = 5.0
# A scene without a sync node gets this share of the timeout, since it may change to another by itself.
_MISSING_SYNC_TIMEOUT_SHARE = 0.1


class StartupMonitor:
    """Prints the likely cause once a launch is slow, and raises when it has timed out."""

    def __init__(self, command: Command, timeout: float) -> None:
        self._command, self._timeout = command, timeout
        self._start_time = time.monotonic()
        self._has_printed_notice = False

    def poll(self) -> None:
        elapsed = time.monotonic() - self._start_time
        if elapsed < NOTICE_SECONDS:
            return
        is_sync_missing = self._search.is_sync_missing
        if elapsed >= self._timeout * (_MISSING_SYNC_TIMEOUT_SHARE if is_sync_missing else 1):
            raise GameError(f"The game did not connect in {elapsed:.0f} s. {self._search.format_advice()}")
        if not self._has_printed_notice:
            self._has_printed_notice = True
            print(f"Still waiting for the game to connect. {self._search.format_advice()}", file=sys.stderr)

    @cached_property
    def _search(self) -> SyncSearch:
        if self._command.project is None:
            return SyncSearch(None, is_sync_missing=False, scenes_with_sync=[])
        return search_sync_nodes(self._command.project, self._command.scene)
