"""Inspects and waits for the processes that a test starts."""

import socket
import time

import psutil


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def list_game_processes(pid=None):
    """The running games that process `pid` launched. The default is the current process."""
    children = [child for child in psutil.Process(pid).children() if not has_exited(child)]
    return [child for child in children if "--launched=1" in child.cmdline()]


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"The condition is still false after timeout={timeout} s."
        time.sleep(0.05)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
