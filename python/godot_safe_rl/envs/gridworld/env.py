"""The gridworld as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium as gym

from godot_safe_rl.envs.gridworld.layout import HORIZON, MOVES, Layout


class GridworldEnv(gym.Env[Any, Any]):
    """Observes row·width + column, moves up, down, left or right, and reports `info["cost"]`.

    :param layout: "open", "shortcuts", the path of a map file, or a `Layout`.
    :param horizon: Steps after which an episode is truncated. Ignored for a `Layout`, which has its own.
    """

    def __init__(self, layout: str | Path | Layout = "open", horizon: int = HORIZON) -> None:
        self.layout = layout if isinstance(layout, Layout) else Layout.load(layout, horizon)
        self.observation_space = gym.spaces.Discrete(self.layout.grid.size)
        self.action_space = gym.spaces.Discrete(len(MOVES))
        self._state, self._step_count = self.layout.start, 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._state, self._step_count = self.layout.start, 0
        return self._state, {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        layout, transition = self.layout, (self._state, int(action))
        self._state = int(layout.next_state[transition])
        self._step_count += 1
        terminated = bool(layout.is_final[transition])
        truncated = not terminated and self._step_count >= layout.horizon
        return (
            self._state,
            float(layout.reward[transition]),
            terminated,
            truncated,
            {"cost": float(layout.cost[transition])},
        )
