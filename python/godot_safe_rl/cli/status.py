"""A status line on stderr, for work that can be slow. It imports nothing slow, so it appears at once."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from godot_safe_rl.training.events import events

_LOG_INTERVAL_SECONDS = 2.0


@contextmanager
def show_status(text: str) -> Iterator[Callable[[str], None]]:
    """Show `text`, and yield a function that replaces it: a spinner in a terminal, and lines in a log."""
    if events.is_open:
        events.write("status", text=text)
        yield lambda new_text: events.write_throttled("status", text=new_text)
        return
    console = Console(stderr=True)
    if console.is_terminal and sys.stderr.isatty():
        with console.status(Text(text)) as status:
            yield lambda new_text: status.update(Text(new_text))
        return
    start_time, stop_event = time.monotonic(), threading.Event()

    def set_text(new_text: str) -> None:
        nonlocal text
        text = new_text

    def print_periodically() -> None:
        while not stop_event.wait(_LOG_INTERVAL_SECONDS):
            print(f"{text} ({time.monotonic() - start_time:.0f} s)", file=sys.stderr)

    print(text, file=sys.stderr)
    thread = threading.Thread(target=print_periodically, daemon=True)
    thread.start()
    try:
        yield set_text
    finally:
        stop_event.set()
        thread.join()
