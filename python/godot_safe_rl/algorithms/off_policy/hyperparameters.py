"""The settings of `LagrangianTD3` that follow from a game's actions and episode length."""

import math

from godot_safe_rl.algorithms.off_policy.action_heads import ActionHead, DiscreteHead
from godot_safe_rl.constraints.estimator import CostEstimator

_HORIZON_FACTOR = 2.0
_DISCRETE_HORIZON_FRACTION, _MAX_DISCRETE_HORIZON = 0.75, 40
_DISCRETE_TOLERANCE_FACTOR = 0.3
_WINDOW_FRACTION = 0.08
_MAX_WINDOW_LENGTH = 10
_FULL_RATE_ACTION_COUNT = 2
_GAIN_STEP_RANGE = 64_000, 128_000
_MIN_GAIN_FACTOR = 0.25


def compute_gamma(head: ActionHead, estimator: CostEstimator) -> float:
    length = estimator.episode_length
    horizon = max(_HORIZON_FACTOR * math.sqrt(length), estimator.min_horizon)
    if isinstance(head, DiscreteHead):
        horizon = max(horizon, min(_DISCRETE_HORIZON_FRACTION * length, _MAX_DISCRETE_HORIZON))
    return 1 - 1 / horizon


def compute_window_length(gamma: float) -> int:
    """Return the steps in a return. Each step after the first adds the bias of its exploration noise."""
    return max(1, min(round(_WINDOW_FRACTION / (1 - gamma)), _MAX_WINDOW_LENGTH))


def compute_actor_rate_factor(head: ActionHead) -> float:
    """With many continuous actions, a fast actor reaches their bounds before the critics have learned."""
    return (_FULL_RATE_ACTION_COUNT / max(head.critic_input_size, _FULL_RATE_ACTION_COUNT)) ** 2


def get_tolerance_factor(head: ActionHead) -> float:
    """Scales `Schedule.get_cost_tolerance`. Exploration changes few discrete actions, and so costs less."""
    return _DISCRETE_TOLERANCE_FACTOR if isinstance(head, DiscreteHead) else 1.0


def compute_gain_steps(head: ActionHead, step: int) -> float:
    """Return the agent steps in one time unit of λ's controller.

    They grow with `step`, so that λ averages over ever more episodes. A slower actor follows λ with more lag,
    which makes a fast controller oscillate.
    """
    low, high = _GAIN_STEP_RANGE
    return max(low, min(step, high)) / max(compute_actor_rate_factor(head), _MIN_GAIN_FACTOR)
