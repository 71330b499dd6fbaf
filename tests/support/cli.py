"""Runs the `godot-safe-rl` command."""

import atexit
import gc
import io
import os
import signal
import subprocess
import sys
import warnings
from contextlib import ExitStack, redirect_stderr, redirect_stdout

import pytest

from godot_safe_rl.cli import main

CLI_COMMAND = (sys.executable, "-m", "godot_safe_rl")

_IGNORED_BY_DEFAULT = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)


def run_cli(*arguments, cwd=None):
    """Call `main()` in this process, and restore the interpreter state that it changes."""
    argv = ["godot-safe-rl", *map(str, arguments)]
    stdout, stderr, returncode = io.StringIO(), io.StringIO(), 0
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(sys, "argv", argv)
        patch.setattr(sys, "excepthook", sys.excepthook)
        patch.chdir(cwd or os.curdir)
        stack.callback(gc.set_threshold, *gc.get_threshold())
        stack.callback(atexit.unregister, gc.freeze)
        stack.callback(_restore_signal_handlers, _get_signal_handlers())
        stack.enter_context(redirect_stdout(stdout))
        stack.enter_context(redirect_stderr(stderr))
        stack.enter_context(warnings.catch_warnings())
        _use_default_warning_behaviour()
        try:
            main()
        except SystemExit as exit_request:
            returncode = exit_request.code or 0
    if returncode == 128 + signal.SIGINT:
        raise KeyboardInterrupt
    return subprocess.CompletedProcess(argv, returncode, stdout.getvalue(), stderr.getvalue())


def run_cli_process(*arguments, **options):
    """Run the command in a new interpreter, for tests of processes, signals and imports."""
    command = [*CLI_COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **options)


def _get_signal_handlers():
    return {number: signal.getsignal(number) for number in signal.valid_signals()}


def _restore_signal_handlers(handlers):
    for number, handler in handlers.items():
        if signal.getsignal(number) != handler:
            signal.signal(number, handler)


def _use_default_warning_behaviour():
    """Print warnings to stderr as a new interpreter does, whereas pytest records or raises them."""
    warnings.resetwarnings()
    for category in _IGNORED_BY_DEFAULT:
        warnings.simplefilter("ignore", category)
