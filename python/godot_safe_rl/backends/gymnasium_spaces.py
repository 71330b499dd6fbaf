"""Converts a Gymnasium environment's spaces and actions."""

from typing import Any

import numpy as np
from gymnasium import spaces
from pydantic import ValidationError

from godot_safe_rl.errors import UsageError, format_validation_error
from godot_safe_rl.specs.interface import ActionSpec, Interface, ObservationSpec
from godot_safe_rl.specs.limits import MAX_MAGNITUDE
from godot_safe_rl.specs.step import Array

_NUMERIC_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def build_interface(
    env_id: str, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
) -> Interface:
    _validate_numeric(env_id, observation_space, "observation")
    try:
        return Interface(
            observations=(ObservationSpec(name="obs", size=(spaces.flatdim(observation_space),)),),
            actions=_build_action_specs(env_id, action_space),
            action_repeat=1,
        )
    except ValidationError as error:
        raise UsageError(f"{env_id} has unsupported spaces: {format_validation_error(error)}") from error


def convert_actions(space: Any, rows: Array) -> Any:
    """Convert rows to actions in `space`. A `Box` is rescaled from [−1, 1], and rounded if it is integer."""
    if not isinstance(space, spaces.Box):
        return rows.astype(space.dtype).reshape(-1, *space.shape) + getattr(space, "start", 0)
    # In float64, because the width of the range can overflow the space's own type.
    low, high = space.low.astype(float), space.high.astype(float)
    fractions = (rows.reshape(-1, *space.shape).astype(float) + 1) / 2
    values = (low + fractions * (high - low)).clip(low, high)
    return (values if space.low.dtype.kind == "f" else np.rint(values)).astype(space.dtype)


def _validate_numeric(env_id: str, space: spaces.Space[Any], path: str) -> None:
    if isinstance(space, spaces.Dict | spaces.Tuple | spaces.OneOf):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces):
            _validate_numeric(env_id, part, f"{path}[{key!r}]")
    elif not isinstance(space, _NUMERIC_SPACES):
        raise UsageError(
            f"The {path} of {env_id} is a {type(space).__name__}, which is not a fixed number of numeric "
            "values. Register the environment with a wrapper that removes it, such as FilterObservation."
        )


def _build_action_specs(env_id: str, space: spaces.Space[Any]) -> tuple[ActionSpec, ...]:
    if isinstance(space, spaces.Box) and space.is_bounded():
        if (bound := np.abs(np.array([space.low, space.high], float)).max()) > MAX_MAGNITUDE:
            raise UsageError(
                f"{env_id} has an action bound of {bound:.3g}, which is in effect infinite. "
                "Use a Box with the range that the actions really have."
            )
        return (ActionSpec(name="action", size=space.low.size, action_type="continuous"),)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
        return tuple(
            ActionSpec(name=f"action{i}", size=size, action_type="discrete") for i, size in enumerate(sizes)
        )
    raise UsageError(f"{env_id} has the action space {space}. Use a bounded Box, Discrete or MultiDiscrete.")
