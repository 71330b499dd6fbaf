"""Upper limits on a game's specs, far above what real games need. See docs/protocol.md."""

MAX_AGENTS = 1 << 16
"""Per process."""
MAX_OBSERVATION_VALUES = 1 << 24
MAX_ACTION_VALUES = 1 << 16
MAX_COSTS = 1024
MAX_MAGNITUDE = 1e15
"""Of a reward, a cost, a budget or an action's bound. Sums of their squares must fit a float32."""
