"""The values that training logs in addition to SB3's. docs/tensorboard.md lists the tags."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any, cast

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import KVWriter, Logger

from godot_safe_rl.constraints.tracker import ConstraintTracker

_WINDOW_EPISODES = 100
_MAX_NAMES = 100
_RESERVED_KEYS = {"cost", "ep_cost", "TimeLimit.truncated", "active"}


class EpisodeStats:
    """Moving averages of the numbers that agents report in the info of an episode's last step."""

    def __init__(self) -> None:
        self._windows: defaultdict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_WINDOW_EPISODES))

    def add_episodes(self, final_infos: Iterable[Mapping[str, Any]]) -> None:
        for info in final_infos:
            for name, value in info.items():
                is_number = isinstance(value, int | float | np.bool_ | np.integer | np.floating)
                has_capacity = name in self._windows or len(self._windows) < _MAX_NAMES
                if is_number and has_capacity and name not in _RESERVED_KEYS and math.isfinite(value):
                    self._windows[name].append(float(value))

    def log_means(self, logger: Logger) -> None:
        for name, values in self._windows.items():
            logger.record(f"stats/{name}", sum(values) / len(values), exclude=("stdout", "log"))


class _ScalarGuard(KVWriter):
    """A logger's first writer. It restores `scalars` where a user's callback has recorded the same tag."""

    def __init__(self) -> None:
        self.scalars: dict[str, float] = {}

    @classmethod
    def install(cls, logger: Logger) -> "_ScalarGuard":
        if not (logger.output_formats and isinstance(logger.output_formats[0], cls)):
            logger.output_formats = [cls(), *logger.output_formats]
        return cast(_ScalarGuard, logger.output_formats[0])

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        key_values.update({tag: value for tag, value in self.scalars.items() if tag in key_values})

    def close(self) -> None:
        """It has no output."""


def get_constraint_scalars(constraints: ConstraintTracker) -> dict[str, float]:
    statuses = constraints.statuses
    prefixed_statuses = [("constraint", status) for status in statuses[:1]]
    if len(statuses) > 1:
        prefixed_statuses += [(f"constraint/{status.budget.name}", status) for status in statuses]
    scalars = {}
    for prefix, status in prefixed_statuses:
        scalars[f"{prefix}/lambda"] = status.lam
        scalars[f"{prefix}/threshold"] = status.budget.limit
        scalars[f"{prefix}/violation_rate"] = status.violation_rate
        scalars[f"{prefix}/total_cost"] = constraints.total_costs[status.budget.name]
        if status.episode_cost is not None:
            scalars[f"{prefix}/ep_cost_mean"] = status.episode_cost
    return scalars


def report_constraints(model: BaseAlgorithm, constraints: ConstraintTracker) -> None:
    """Log each budget's status, and send it to any game that has a window."""
    scalars = get_constraint_scalars(constraints)
    for tag, value in scalars.items():
        model.logger.record(tag, value)
    _ScalarGuard.install(model.logger).scalars = scalars
    assert model.env is not None
    if send_status := getattr(model.env.unwrapped, "send_status", None):
        send_status(constraints.get_status(model.num_timesteps))
