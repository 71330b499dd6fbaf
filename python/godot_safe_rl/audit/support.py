"""How many episodes must stand behind a cap that nothing proves."""

import math

import numpy as np

from godot_safe_rl.defaults import AUDIT_EPISODES
from godot_safe_rl.specs.step import Array

FULL_SUPPORT = 10_000
"""So many episodes miss an event of 1 episode in 2,000 with a probability below 1%."""
MIN_VARIED_EPISODES = 20
"""With fewer, a cost is rare or nearly constant, and the sample does not show how large it can be."""
# About one off-policy training. More would make the audit most of the wait on a slow game.
_MAX_BASE_STEPS = 200_000
_MIN_RELATIVE_DEVIATION = 0.25
# An event that is expected so many times is missed with a probability below 1%.
_EXPECTED_EVENT_COUNT = 5


def compute_base_support(episode_length: float) -> int:
    """Return the fewest episodes, with training's, behind any unproven cap."""
    return int(np.clip(_MAX_BASE_STEPS / episode_length, AUDIT_EPISODES, FULL_SUPPORT))


def compute_tail_support(max_cost: float, episode_limit: float) -> int:
    """Return the same for a rare or nearly constant cost, which may reach `max_cost` in one episode.

    So many episodes meet one of `max_cost`, if those are frequent enough to exceed `episode_limit` alone.
    """
    return math.ceil(min(FULL_SUPPORT, _EXPECTED_EVENT_COUNT * max_cost / episode_limit))


def is_varied(amounts: Array, median: float | Array) -> Array:
    """Return whether each of `amounts` differs materially from the typical episode's."""
    result: Array = np.abs(amounts - median) > _MIN_RELATIVE_DEVIATION * median
    return result
