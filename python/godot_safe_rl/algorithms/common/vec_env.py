"""Read steps from any `VecEnv`, as arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.common.env_costs import read_env_costs
from godot_safe_rl.constraints.infos import Infos, read_active
from godot_safe_rl.specs.step import Array, Step, concatenate_batches, select_rows


def step_arrays(
    env: VecEnv, actions: Array, names: Sequence[str], concurrent_work: Callable[[], None] | None = None
) -> tuple[Step, Infos]:
    """Step `env`. `concurrent_work` runs while the env does, if the env steps in another process."""
    is_step_overridden = type(env).step is not VecEnv.step
    if not is_step_overridden:
        env.step_async(actions)
    if concurrent_work:
        concurrent_work()
    # This form builds no info for each agent. It would bypass a subclass's or a wrapper's own `step_wait`.
    step_wait_class = next(cls for cls in type(env).__mro__ if "step_wait" in vars(cls))
    if "step_wait_arrays" in vars(step_wait_class) and not is_step_overridden:
        result: tuple[Step, Infos] = env.step_wait_arrays()  # type: ignore[attr-defined]
        return result
    obs: Any
    obs, rewards, dones, infos = env.step(actions) if is_step_overridden else env.step_wait()
    dones = np.asarray(dones, dtype=bool)
    truncated = np.zeros_like(dones)
    final_obs = [select_rows(obs, slice(0))]
    extras = {index: infos[index] for index in np.flatnonzero(dones).tolist()}
    for index, info in extras.items():
        terminal_obs = info.get("terminal_observation")
        truncated[index] = terminal_obs is not None and info.get("TimeLimit.truncated", False)
        final_obs.append(select_rows(obs, [index]) if terminal_obs is None else _add_batch_axis(terminal_obs))
    costs = read_env_costs(env, infos, names)
    active, waiting = read_active(infos), np.array([info.get("waiting", False) for info in infos], dtype=bool)
    return Step(
        obs, rewards, costs, dones, truncated, concatenate_batches(final_obs), extras, active, waiting
    ), infos


def get_reward_scale(model: BaseAlgorithm) -> float:
    """Return the divisor that `VecNormalize` applies to the model's rewards, or 1."""
    normaliser = model.get_vec_normalize_env()
    if normaliser and normaliser.norm_reward:
        return math.sqrt(normaliser.ret_rms.var + normaliser.epsilon)
    return 1.0


def _add_batch_axis(obs: Any) -> Any:
    if isinstance(obs, dict):
        return {key: _add_batch_axis(value) for key, value in obs.items()}
    return np.asarray(obs)[None]
