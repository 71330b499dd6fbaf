"""The weights of the fixed-penalty baseline, and their text form: `W` or `NAME=W,NAME=W`."""

from collections.abc import Sequence
from typing import TypeAlias

from godot_safe_rl.errors import UsageError

Penalty: TypeAlias = float | tuple[tuple[str, float], ...]
"""One weight for all budgeted costs, or (cost name, weight) pairs sorted by name, which are hashable."""


def parse_penalty(text: str) -> Penalty:
    try:
        if "=" not in text:
            return float(text)
        items = [item.rpartition("=") for item in text.split(",")]
        weights = {name.strip(): float(weight) for name, _, weight in items if name.strip()}
        if len(weights) == len(items):
            return tuple(sorted(weights.items()))
    except ValueError:
        pass
    raise UsageError(
        f"The penalty is {text!r}. Give one number, or one for each cost, as in hazard=0.2,speed=0.7."
    )


def format_penalty(penalty: Penalty) -> str:
    if isinstance(penalty, tuple):
        return ",".join(f"{name}={format_penalty(weight)}" for name, weight in penalty)
    return f"{penalty:.12g}"


def get_penalty_weights(penalty: Penalty | None) -> list[float]:
    if isinstance(penalty, tuple):
        return [weight for _, weight in penalty]
    return [] if penalty is None else [penalty]


def resolve_penalty(penalty: Penalty | None, cost_names: Sequence[str]) -> float | dict[str, float] | None:
    """Return `penalty` as a `lagrange_lambda`. Raises UsageError unless any names match `cost_names`."""
    if not isinstance(penalty, tuple):
        return penalty
    weights = dict(penalty)
    if set(weights) != set(cost_names):
        raise UsageError(
            f"The penalty has weights for {', '.join(weights)}, but the budgeted costs are "
            f"{', '.join(cost_names)}. Give one weight for each."
        )
    return weights
