"""The loop that steps an environment with a policy."""

from collections.abc import Callable, Generator
from typing import Any

from threadpoolctl import threadpool_limits

from godot_safe_rl.specs.step import BatchedEnv, Obs, Step


def collect_steps(
    env: BatchedEnv, act: Callable[[Obs], Any], seed: int | None = None, *, thread_limit: int | None = 1
) -> Generator[Step, None, None]:
    """Reset `env` with `seed`, then yield one step for each call of `act`, until the caller stops iterating.

    :param thread_limit: The process's BLAS thread count until the generator is closed; None leaves it
        unchanged. Idle BLAS threads spin on the games' cores, and the thread count changes rounding, so a
        seeded episode is reproducible only at the same count.
    """
    obs = env.reset(seed)
    with threadpool_limits(thread_limit):
        while True:
            step = env.step(act(obs))
            obs = step.obs
            yield step
