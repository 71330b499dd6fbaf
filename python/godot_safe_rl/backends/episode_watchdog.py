"""Stops a game whose episodes do not end, since a budget per episode then has no meaning."""

import math
import time
import warnings
from collections.abc import Callable

import numpy as np

from godot_safe_rl.errors import GameError
from godot_safe_rl.specs.game import GameSpec
from godot_safe_rl.specs.step import Step

MAX_EPISODE_STEPS = 25_000
"""The longest episode of a game that declares no time limit."""
MAX_PLUGIN_EPISODE_STEPS = 100_000
"""Higher, because the godot-rl plugin's Sync node cannot declare a time limit."""
WARNING_SECONDS = 3.0
_WARNING_STEPS_BEFORE_FIRST_END, _WARNING_STEPS = 200, 2_000
_POLL_INTERVAL_STEPS = 50


def get_time_limit_advice(spec: GameSpec) -> str:
    if spec.is_safe_sync:
        return "Set the controller's reset_after to a number of ticks, or set its `done`."
    if spec.is_plugin:
        return "Set the controller's `done` when an episode ends, and when it has lasted too long."
    return "Give the environment a time limit, as in gym.register(..., max_episode_steps=1000)."


class EpisodeWatchdog:
    """Warns once about an episode that is long and has no time limit, and raises at a maximum length."""

    def __init__(self, spec: GameSpec, agent_count: int, read_step_limit: Callable[[int], float]) -> None:
        """`read_step_limit` returns an agent's declared time limit in steps, or infinity."""
        self._advice = get_time_limit_advice(spec)
        self._max_steps = MAX_PLUGIN_EPISODE_STEPS if spec.is_plugin else MAX_EPISODE_STEPS
        self._read_step_limit = read_step_limit
        self._start_steps = np.zeros(agent_count, dtype=int)
        self._has_warned = False
        self.restart()

    def restart(self) -> None:
        self._start_steps[:] = self._step_count = 0
        self._start_time = time.monotonic()

    def record_step(self, step: Step) -> None:
        self._step_count += 1
        self._start_steps[step.dones] = self._step_count
        if self._step_count % _POLL_INTERVAL_STEPS:
            return
        self._start_steps[step.agent_ids < 0] = self._step_count
        index = int(self._start_steps.argmin())
        length = self._step_count - int(self._start_steps[index])
        should_warn = (
            not self._has_warned
            and length >= (_WARNING_STEPS if self._start_steps.any() else _WARNING_STEPS_BEFORE_FIRST_END)
            and time.monotonic() - self._start_time >= WARNING_SECONDS
        )
        if not should_warn and length <= self._max_steps:
            return
        # An episode can exceed its declared limit by the steps that the agent waits for its reset.
        if length <= 2 * self._read_step_limit(index) < math.inf:
            return
        symptom = f"The episode of agent {index} has not ended in {length:,} steps"
        if length > self._max_steps:
            raise GameError(f"{symptom}, and a budget needs episodes that end. {self._advice}")
        self._has_warned = True
        warnings.warn(
            f"{symptom}. The run stops if it passes {self._max_steps:,}. {self._advice}", stacklevel=2
        )
