"""Subtract λ·cost from the rewards of an algorithm that has no cost critic."""

from typing import Any

import numpy as np
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from godot_safe_rl.algorithms.on_policy.buffer import compute_gae
from godot_safe_rl.specs.step import Array

_RETURN_SCALE_RANGE = (1.0, 10.0)
_DECAY = 0.9


class RewardPenalty:
    """Rewrites a finished rollout, and recomputes its advantages."""

    def __init__(self) -> None:
        self.return_scale: float | None = None

    def apply_to_rollout(
        self, model: OnPolicyAlgorithm, env_rewards: Array, penalties: Array, dones: Array, last_values: Any
    ) -> None:
        """`env_rewards` excludes SB3's bootstraps. `last_values` has the final states' values."""
        rewards = (env_rewards - penalties)[..., None]
        returns = compute_gae(rewards, 0 * rewards, 0 * rewards, dones, model.gamma, 1.0)
        return_scale = float(np.sqrt(np.square(returns).mean()))
        self.return_scale = (
            return_scale
            if self.return_scale is None
            else _DECAY * self.return_scale + (1 - _DECAY) * return_scale
        )
        # Large returns would let the value loss dominate the clipped gradient, stall the policy, and drive λ
        # higher still. Small ones would vanish beside the critic's error. Scaling changes no preference.
        scale = np.clip(self.return_scale, *_RETURN_SCALE_RANGE) / (self.return_scale or 1)
        buffer = model.rollout_buffer
        buffer.rewards += scale * rewards[..., 0] - env_rewards
        buffer.compute_returns_and_advantage(last_values, dones[-1])
