"""Scoped settings of PyTorch's CPU backend."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def limit_threads(count: int) -> Iterator[None]:
    """Idle threads spin, which would take cores from the games."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(min(count, thread_count))
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Adam's moments for unused weights decay into denormal numbers, on which the CPU is very slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
