"""Read costs from Gymnasium's infos. A cost that is never sent, or is invalid, is an error and not a zero."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from godot_safe_rl.constraints.budget import TOTAL, find_missing_costs, format_missing_cost
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.limits import MAX_MAGNITUDE
from godot_safe_rl.specs.step import Array

Infos = Sequence[dict[str, Any]]


_TOTAL_TOLERANCE = 1e-5


def count_probe_steps(agent_count: int) -> int:
    """Return the steps within which a game must name a budgeted cost for the first time."""
    return max(500, math.ceil(20_000 / agent_count))


def extract_costs(info: Mapping[str, Any]) -> dict[str, float] | None:
    """Return a copy of the costs that `info` names, or None if it has neither "cost" nor "costs"."""
    if "costs" not in info:
        return {TOTAL: _parse_cost(TOTAL, info[TOTAL])} if TOTAL in info else None
    costs = {name: _parse_cost(name, value) for name, value in _get_named_costs(info).items()}
    named_total = sum(costs.values())
    if _parse_cost(TOTAL, info.get(TOTAL, 0)) > named_total * (1 + _TOTAL_TOLERANCE):
        raise UsageError(
            f'info["cost"] is {info[TOTAL]}, but info["costs"] adds up to {named_total:g}. '
            "Name every part of the cost."
        )
    return costs


class CostReader:
    """Reads one env's costs. A cost is 0 on steps that do not name it, provided that an early step does."""

    def __init__(self) -> None:
        self._sent_names: dict[str, None] = {}
        self.require_names_within(math.inf)

    def require_names_within(self, agent_step_count: float) -> None:
        """Raise for a cost that is not named within `agent_step_count`, or within `count_probe_steps`."""
        self._max_agent_steps, self._step_count = agent_step_count, 0

    def read_costs(self, infos: Infos, names: Sequence[str]) -> dict[str, Array]:
        """Return the named costs from `info["costs"]`, or the total from `info["cost"]`."""
        costs = {name: np.array([_read_cost(info, name) for info in infos]) for name in names}
        if find_missing_costs(names, self._sent_names):
            self._validate_names(infos, names)
        return costs

    def _validate_names(self, infos: Infos, names: Sequence[str]) -> None:
        for info in infos:
            self._sent_names |= dict.fromkeys(info.get("costs", [TOTAL]))
        self._step_count += 1
        is_overdue = self._step_count >= min(
            count_probe_steps(len(infos)), self._max_agent_steps / len(infos)
        )
        if is_overdue and (missing := find_missing_costs(names, self._sent_names)):
            raise UsageError(
                f"{format_missing_cost(missing[0], self._sent_names)} That is after {self._step_count:,} "
                'steps. If the cost is just rare, put it in every step\'s info["costs"], as 0.'
            )


def _read_cost(info: Mapping[str, Any], name: str) -> float:
    costs = _get_named_costs(info)
    if name in costs:
        return _parse_cost(name, costs[name])
    if name == TOTAL and TOTAL in info:
        return _parse_cost(name, info[TOTAL])
    if "costs" in info:
        return sum(_parse_cost(*item) for item in costs.items()) if name == TOTAL else 0.0
    sent_names = [key for key in info if key == TOTAL]
    raise UsageError(f"{format_missing_cost(name, sent_names)} The step's info has the keys {list(info)}.")


def _get_named_costs(info: Mapping[str, Any]) -> Mapping[str, Any]:
    costs = info.get("costs", {})
    if not isinstance(costs, (dict, Mapping)):
        raise UsageError(f'info["costs"] was {costs!r:.60}. It must be a dict from names to numbers.')
    return costs


def _parse_cost(name: str, value: Any) -> float:
    try:
        cost = float(value)
    except (TypeError, ValueError):
        cost = math.nan
    if not 0 <= cost <= MAX_MAGNITUDE:
        raise UsageError(f"The cost {name!r} was {value!r}. A cost is a number from 0 to {MAX_MAGNITUDE:g}.")
    return cost


def read_active(infos: Infos) -> Array:
    """Return whether each agent's step belongs to an episode."""
    return np.array([info.get("active", True) for info in infos], dtype=bool)
