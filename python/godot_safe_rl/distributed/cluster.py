"""Connects to a Ray cluster, and calls actors on it."""

import logging
import signal
import socket
import threading
from collections.abc import Callable
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from godot_safe_rl.errors import GameError, SafeRLError, UsageError

try:
    import ray
except ImportError as import_error:
    raise UsageError(
        "A cluster needs Ray, on Python 3.11 or newer: pip install 'godot-safe-rl[ray]'"
    ) from import_error


class NodeLostError(GameError):
    """An actor or its node has died."""


def connect_cluster(address: str) -> None:
    """Connect to a running cluster, unless this program already has. It never starts one."""
    if ray.is_initialized():
        return
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    try:
        if address != "auto":
            # ray.init would retry an unreachable address for many minutes.
            socket.create_connection(_parse_address(address), timeout=10).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except OSError as error:
        raise UsageError(f"Could not join a Ray cluster at {address}: {error}") from error
    # Ray's own handler would exit without saving the run.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, sigterm_handler)


def count_cpus() -> int:
    return int(ray.cluster_resources().get("CPU", 0))


class RemoteActor:
    """An object on one CPU of the cluster, created by `start`. Its methods run in call order."""

    def __init__(self) -> None:
        host: Any = ray.remote(_ActorHost)
        self._handle = host.options(num_cpus=1, scheduling_strategy="SPREAD").remote()
        self.scheduled = self._handle.validate_version.remote(version("godot-safe-rl"))
        """An object ref that becomes ready when the cluster has scheduled the actor."""

    def start(self, factory: Callable[..., Any], *arguments: Any) -> Any:
        return self._handle.start.remote(factory, *arguments)

    def call(self, method: str, *arguments: Any) -> Any:
        return self._handle.call.remote(method, *arguments)

    def kill(self) -> None:
        if ray.is_initialized():
            ray.kill(self._handle)


def put_object(value: Any) -> Any:
    """Put `value` in the object store, so that it is transferred to each node once."""
    return ray.put(value)


def is_ready(object_ref: Any, timeout: float) -> bool:
    return bool(ray.wait([object_ref], timeout=timeout)[0])


def get_result(object_ref: Any, timeout: float | None = None) -> Any:
    """Wait for a call's result. A `SafeRLError` or `OSError` is re-raised unwrapped."""
    try:
        return ray.get(object_ref, timeout=timeout)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, SafeRLError | OSError):
            raise error.cause from None
        if isinstance(error.cause, ImportError):
            raise UsageError(f"A node lacks a package. Install the same on each: {error.cause}") from error
        raise
    except ray.exceptions.GetTimeoutError as error:
        raise NodeLostError(f"A node of the cluster did not answer for {timeout:g} s.") from error
    except ray.exceptions.RayError as error:
        raise NodeLostError(f"A node of the cluster was lost, or lacks godot-safe-rl: {error}") from error


class _ActorHost:
    def validate_version(self, driver_version: str) -> None:
        if (node_version := version("godot-safe-rl")) != driver_version:
            hostname = socket.gethostname()
            raise UsageError(
                f"godot-safe-rl is version {driver_version} here, and {node_version} on {hostname}."
            )

    def start(self, factory: Callable[..., Any], *arguments: Any) -> None:
        self._instance = factory(*arguments)

    def call(self, method: str, *arguments: Any) -> Any:
        return getattr(self._instance, method)(*arguments)


def _parse_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise UsageError(
        f"The Ray address is {address!r}. On one of the cluster's nodes, give its head's HOST:PORT, or auto."
    )
