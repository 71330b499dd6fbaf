"""Prevent a discrete policy from saturating, after which λ could no longer change it."""

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from godot_safe_rl.algorithms.common.sb3_adapter import ModelInternals
from godot_safe_rl.specs.step import Array

_INITIAL_FLOOR = 0.6
_FINAL_FLOOR = 0.01
_MAX_BONUS = 5.0
# The floor ramps up over this range of the mean probability of the action taken.
_CONFIDENCE_RAMP = (0.62, 0.72)
# It also ramps up over this range of overshoot, where few episodes are within the budget.
_OVERSHOOT_RAMP = (0.5, 0.8)


def add_exploration_bonus(model: OnPolicyAlgorithm, advantages: Array, overshoot: float = 0.0) -> Array:
    """Return `advantages` with a bonus for each action whose probability is below a floor.

    While λ is still small, a policy converges to the costly route and stops sampling the safe one. An entropy
    bonus vanishes with a choice's probability. This one grows, as a log barrier does (Agarwal et al. 2021).
    The floor is a share of the uniform probability, and falls over the run.
    `overshoot` is from `ConstraintTracker.compute_overshoot`.
    """
    space = model.action_space
    if isinstance(space, spaces.Discrete):
        log_choice_count = np.log(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        log_choice_count = np.log(space.nvec).sum()
    else:
        return advantages
    confidence = np.exp(model.rollout_buffer.log_probs).mean()
    # The last rollout may run past the planned steps.
    remaining = max(0.0, ModelInternals(model).progress_remaining)
    floor_weight = max(
        remaining**0.5 * np.interp(confidence, _CONFIDENCE_RAMP, (0, 1)),
        np.interp(overshoot, _OVERSHOOT_RAMP, (0, 1)),
    )
    floor = _INITIAL_FLOOR * remaining * floor_weight
    log_floor = np.log(max(_FINAL_FLOOR, floor)) - log_choice_count
    shortfall = np.clip(log_floor - model.rollout_buffer.log_probs, 0, np.log1p(_MAX_BONUS))
    adjusted: Array = advantages + (advantages.std() * np.expm1(shortfall)).astype(advantages.dtype)
    return adjusted
