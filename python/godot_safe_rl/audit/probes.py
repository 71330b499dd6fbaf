"""Short measurements of a running game: where a step's time goes, and whether a seed repeats."""

import hashlib
import time
from collections.abc import Callable
from contextlib import closing

from pydantic import BaseModel

from godot_safe_rl.audit.random_play import collect_random_steps
from godot_safe_rl.backends.group import GameGroup

_TIMED_STEPS = 100
_PING_COUNT = 20
_COMPARED_STEPS = 100
_MAX_SECONDS = 2.0


class Timing(BaseModel):
    """Shares of a step's time."""

    game: float
    socket: float
    python: float


def measure_step_time(games: GameGroup, seed: int) -> tuple[float, Timing]:
    """Return the seconds per step. Python's share is CPU time, and the socket's is a ping's wait time."""
    with closing(collect_random_steps(games, seed)) as steps:
        next(steps)  # The first step includes the reset.
        seconds, wait_seconds = _measure_call(lambda: next(steps), _TIMED_STEPS)
    ping = {"type": "call", "method": "is_inside_tree"}
    socket = min(wait_seconds, _measure_call(lambda: games.games[0].send_request(ping), _PING_COUNT)[1])
    return seconds, Timing(
        game=(wait_seconds - socket) / seconds, socket=socket / seconds, python=1 - wait_seconds / seconds
    )


def is_deterministic(games: GameGroup, seed: int) -> bool | None:
    """Return whether two launches with `seed` start alike, or None if the games cannot be relaunched."""
    if not games.is_launched:
        return None
    first, second = (_compute_step_digests(games, seed) for _ in range(2))
    return all(a == b for a, b in zip(first, second, strict=False))


def _compute_step_digests(games: GameGroup, seed: int) -> list[bytes]:
    games.relaunch(seed)
    digests: list[bytes] = []
    deadline = time.monotonic() + _MAX_SECONDS
    with closing(collect_random_steps(games, seed)) as steps:
        while len(digests) < _COMPARED_STEPS and time.monotonic() < deadline:
            step = next(steps)
            observations = step.obs.values() if isinstance(step.obs, dict) else [step.obs]
            arrays = (*observations, step.rewards, step.dones, *step.costs.values())
            digests.append(hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest())
    return digests


def _measure_call(function: Callable[[], object], max_calls: int) -> tuple[float, float]:
    """Return the mean seconds of a call, and the part of them that this thread spends waiting."""
    start, cpu_start = time.perf_counter(), time.thread_time()
    call_count, seconds = 0, 0.0
    while call_count < max_calls and seconds < _MAX_SECONDS:
        function()
        call_count, seconds = call_count + 1, time.perf_counter() - start
    return seconds / call_count, max(0.0, seconds - (time.thread_time() - cpu_start)) / call_count
