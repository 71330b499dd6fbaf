"""Action masks in a network: a forbidden choice gets a logit whose probability is exactly 0."""

from typing import Any

from gymnasium import spaces
from torch import Tensor

from godot_safe_rl.specs.interface import ACTION_MASK

# Finite, so that an entropy or a KL divergence has no 0 × ∞.
FORBIDDEN_LOGIT = -1e8


def has_mask_observation(observation_space: spaces.Space[Any]) -> bool:
    return isinstance(observation_space, spaces.Dict) and isinstance(
        observation_space.spaces.get(ACTION_MASK), spaces.MultiBinary
    )


def has_masked_logits(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> bool:
    """In a mixed action space, the network outputs scores, and `Interface.to_action_rows` masks them."""
    is_discrete = isinstance(action_space, spaces.Discrete | spaces.MultiDiscrete)
    return is_discrete and has_mask_observation(observation_space)


def find_mask_columns(observation_space: spaces.Space[Any], action_space: spaces.Space[Any]) -> slice | None:
    """Return the mask's columns in a flattened observation, or None if the logits are not masked."""
    if not has_masked_logits(observation_space, action_space):
        return None
    assert isinstance(observation_space, spaces.Dict)
    sizes = [spaces.flatdim(part) for part in observation_space.values()]
    index = list(observation_space).index(ACTION_MASK)
    return slice(sum(sizes[:index]), sum(sizes[: index + 1]))


def mask_logits(logits: Tensor, is_allowed: Tensor) -> Tensor:
    return logits.masked_fill(~is_allowed, FORBIDDEN_LOGIT)
