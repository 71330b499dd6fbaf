"""A continuous task whose best policy within a budget is known in closed form."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

HORIZON = 20
_MAX_WIND = 2.0


class Optimum(NamedTuple):
    reward: float
    shadow_price: float


class SailingEnv(gym.Env[Any, Any]):
    """Each step has a new wind w, uniform in [0, 2]. A sail s in [0, 1] earns w·s and costs s² of strain.

    The observation is the wind, and the action in [−1, 1] is 2s − 1.
    """

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, _MAX_WIND, (1,))
        self.action_space = gym.spaces.Box(-1, 1, (1,))
        self._wind, self._step_count = 0.0, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._step_count = 0
        return self._sample_wind(), {}

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        sail = min(max((float(action[0]) + 1) / 2, 0.0), 1.0)
        reward = self._wind * sail
        self._step_count += 1
        return self._sample_wind(), reward, False, self._step_count >= HORIZON, {"cost": sail**2}

    @staticmethod
    def optimum(budget: float) -> Optimum:
        """w·s − λ·s² is maximal at s = w/2λ, and λ is the multiplier at which the cost equals `budget`."""
        wind_squared = HORIZON * _MAX_WIND**2 / 3
        if not 0 < budget <= wind_squared / _MAX_WIND**2:
            raise UsageError(
                f"budget is {budget:g}, but the closed form holds only in (0, {HORIZON / 3:.2f}]."
            )
        return Optimum(math.sqrt(budget * wind_squared), math.sqrt(wind_squared / budget) / 2)

    def _sample_wind(self) -> Array:
        self._wind = _MAX_WIND * self.np_random.random()
        return np.array([self._wind], np.float32)
