"""A display for games that render a camera, on a Linux machine that has none."""

import os
import subprocess
import sys
import threading
from contextlib import ExitStack

from godot_safe_rl.engine.process import NEW_PROCESS_GROUP_OPTIONS
from godot_safe_rl.errors import UsageError

# The server exits this many seconds after its last game, however the trainer ends.
_IDLE_SECONDS = 5


def open_display(cleanup: ExitStack) -> list[str]:
    """Return the prefix of a command that needs a display. `cleanup` stops a server that this starts."""
    if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        return []
    try:
        server = subprocess.Popen(
            ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-terminate", str(_IDLE_SECONDS)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            **NEW_PROCESS_GROUP_OPTIONS,
        )
    except FileNotFoundError as error:
        raise UsageError(
            "The game observes a camera, which needs a display, and DISPLAY is not set. "
            "Install Xvfb, as with `apt install xvfb libgl1-mesa-dri`."
        ) from error
    cleanup.callback(server.terminate)
    assert server.stdout is not None
    display_number = server.stdout.readline().strip()
    threading.Thread(target=server.communicate, daemon=True).start()
    if not display_number:
        raise UsageError(f"Xvfb exited with status {server.wait()}, so the game's camera has no display.")
    return ["env", f"DISPLAY=:{display_number}"]
