"""Gymnasium environments. Importing this package registers the built-in ones, which have known optima."""

from typing import Any

import gymnasium as gym

_GRIDWORLD = f"{__name__}.gridworld.env:GridworldEnv"

gym.register("SafeGridworld-v0", _GRIDWORLD)
gym.register("SafeShortcuts-v0", _GRIDWORLD, kwargs={"layout": "shortcuts"})
gym.register("SafeSailing-v0", f"{__name__}.sailing:SailingEnv")


def is_safety_gymnasium_id(env_id: str) -> bool:
    """Return whether `env_id` is resolved by Safety-Gymnasium and not by Gymnasium's registry."""
    return env_id.startswith("Safety") and ":" not in env_id and env_id not in gym.registry


def make_env(env_id: str) -> gym.Env[Any, Any]:
    if not is_safety_gymnasium_id(env_id):
        return gym.make(env_id, disable_env_checker=True)
    from godot_safe_rl.envs.safety_gymnasium import make_safe_env

    return make_safe_env(env_id)
