"""A Godot game with one agent, as a Gymnasium `Env`."""

from typing import Any

import gymnasium as gym
import numpy as np

from godot_safe_rl.constraints.budget import Limit
from godot_safe_rl.envs.wrapper import GodotSafeWrapper
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import select_rows


class GodotSafeEnv(gym.Env[Any, Any]):
    """One agent of one game process. Each step's info has `cost`, `costs` and `ep_cost`.

    The arguments are `GodotSafeWrapper`'s, which is many times faster because it steps many agents.
    """

    def __init__(self, game: Any = None, **options: Any) -> None:
        self._env = GodotSafeWrapper(game, agents=1, processes=1, **options)
        if self._env.num_envs != 1:
            self.close()
            raise UsageError(
                f"GodotSafeEnv takes a game with 1 agent, but it has {self._env.num_envs}. "
                "Use GodotSafeWrapper."
            )
        self.observation_space, self.action_space = self._env.observation_space, self._env.action_space
        self._has_ended = True
        # The game starts its next episode by itself, so a `reset` after an ending needs no request.
        self._first_obs: Any = None

    @property
    def budgets(self) -> dict[str, Limit]:
        return self._env.budgets

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, Any]:
        super().reset(seed=seed)
        if seed is not None:
            self._env.seed(seed)
        obs: Any = self._env.reset() if seed is not None or self._first_obs is None else self._first_obs
        self._has_ended, self._first_obs = False, None
        return select_rows(obs, 0), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._has_ended:
            raise UsageError("No episode is running. Call reset() before step().")
        info: dict[str, Any] = {"active": False}
        # An inactive step applies no action, so the action is sent again.
        while not info["active"]:
            obs: Any
            obs, rewards, dones, (info,) = self._env.step(np.asarray(action)[None])
        if not dones[0]:
            return select_rows(obs, 0), float(rewards[0]), False, False, info
        self._has_ended, self._first_obs = True, obs
        truncated = info.pop("TimeLimit.truncated")
        del info["episode"]
        return info.pop("terminal_observation"), float(rewards[0]), not truncated, truncated, info

    def close(self) -> None:
        self._env.close()
