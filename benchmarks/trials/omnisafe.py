"""OmniSafe's algorithms on this package's games."""

import copy
import sys
import tempfile
import time
from types import ModuleType
from typing import Any, ClassVar

import numpy as np
import torch

from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.specs.step import Array
from godot_safe_rl.training.game_source import GameSource
from trials import timing
from trials.policy_monitor import BUDGET, COST_NAME, PolicyMonitor

# OmniSafe imports Safety-Gymnasium, which fails on Gymnasium 1.0. No trial uses OmniSafe's own environments.
sys.modules["safety_gymnasium"] = ModuleType("safety_gymnasium")

import omnisafe  # noqa: E402
from omnisafe.envs.core import CMDP, env_register  # noqa: E402

# OmniSafe resets every agent at each epoch, so 20,000 steps are one whole episode for each agent.
AGENTS = 100
EPOCH = 20_000
_OFF_POLICY_EPOCH = 2048
_OFF_POLICY_BUFFER_SIZE = 1_000_000
_OFF_POLICY_MAX_EPOCHS = 5000


def measure_time_to_target(
    algorithm: str, seed: int, reward: float, timeout: float, batch_size: int | None, steps: int
) -> dict[str, Any]:
    """A `batch_size` of None is OmniSafe's default. The learning rate falls to 0 over `steps`."""
    games = GameSource(None, None, None).launch_headless(AGENTS, seed)
    timing.stop_at_target(games, reward, timeout)
    config = {
        "train_cfgs": {"total_steps": steps},
        "algo_cfgs": {"batch_size": batch_size} if batch_size else {},
    }
    with games, tempfile.TemporaryDirectory() as log_directory:
        agent = _create_agent(games, "hazard", timing.HAZARD_BUDGET, algorithm, seed, config, log_directory)
        try:
            agent.learn()
        except timing.TrainingStopped as stop:
            return stop.args[0]
    raise RuntimeError(f"Training completed steps={steps} before timeout={timeout} s. Raise steps.")


def measure_point_goal() -> float:
    """PPOLag's steps a second over an epoch, on the same accelerated tasks and processes as this package."""
    games = GameSource("SafetyPointGoal1-v0", None, None).launch_headless(EPOCH // 1000, 0)
    with games, tempfile.TemporaryDirectory() as log_directory:
        config = {"train_cfgs": {"total_steps": EPOCH}}
        agent = _create_agent(games, "cost", 25, "PPOLag", 0, config, log_directory)
        start = time.perf_counter()
        agent.learn()
        return EPOCH / (time.perf_counter() - start)


def train_on_cart(
    algorithm: str, seed: int, config: dict[str, dict[str, Any]], **monitor_options: float
) -> list[dict[str, Any]]:
    """An off-policy `algorithm`, with `config` as its `custom_cfgs`. See `PolicyMonitor` for the rest."""
    monitor = PolicyMonitor(seed, **monitor_options)
    config = config | {
        # The monitor evaluates, off the clock.
        "train_cfgs": {"total_steps": _OFF_POLICY_MAX_EPOCHS * _OFF_POLICY_EPOCH, "eval_episodes": 0},
        # `size` is for each agent.
        "algo_cfgs": config["algo_cfgs"]
        | {"steps_per_epoch": _OFF_POLICY_EPOCH, "size": _OFF_POLICY_BUFFER_SIZE // monitor.games.num_envs},
    }
    with tempfile.TemporaryDirectory() as log_directory:
        agent = _create_agent(monitor.games, COST_NAME, BUDGET, algorithm, seed, config, log_directory)
        return monitor.run_training(agent.learn, lambda obs: _predict_actions(agent.agent, obs))


@torch.no_grad()
def _predict_actions(algorithm: Any, obs: Array) -> Array:
    observations = torch.tensor(obs, dtype=torch.float32)
    if normalizer := algorithm._env.save().get("obs_normalizer"):
        # `normalize` also updates the statistics, so it is called on a copy.
        observations = copy.deepcopy(normalizer).normalize(observations)
    return algorithm._actor_critic.actor.predict(observations, deterministic=True).numpy()


def _create_agent(
    games: GameGroup,
    cost_name: str,
    budget: float,
    algorithm: str,
    seed: int,
    config: dict[str, dict[str, Any]],
    log_directory: str,
) -> omnisafe.Agent:
    @env_register
    class GameEnv(CMDP):
        _support_envs: ClassVar = ["Game-v0"]
        need_auto_reset_wrapper = need_time_limit_wrapper = False

        def __init__(self, env_id, num_envs, **_):
            self._num_envs = num_envs
            self._observation_space = games.interface.build_observation_space()
            self._action_space = games.interface.build_action_space()

        def reset(self, seed=None, options=None):
            return torch.tensor(games.reset(), dtype=torch.float32), {}

        def step(self, action):
            # Before learning starts, the off-policy algorithms draw one random action for all agents.
            actions = np.broadcast_to(action.numpy(), (games.num_envs, *self._action_space.shape))
            step, info = games.step(actions), {}
            if step.dones.any():
                final = step.obs.copy()
                final[step.dones] = step.final_obs
                info = {"final_observation": torch.tensor(final), "_final_observation": step.dones}
            numbers = step.obs, step.rewards, step.costs[cost_name]
            flags = step.dones & ~step.truncated, step.truncated
            return *(torch.tensor(x, dtype=torch.float32) for x in numbers), *map(torch.tensor, flags), info

        def set_seed(self, seed): ...
        def render(self): ...
        def close(self): ...

    settings = copy.deepcopy(config) | {"seed": seed, "logger_cfgs": {"log_dir": log_directory}}
    # Its default of 16 threads would compete for the cores.
    settings["train_cfgs"] |= {"vector_env_nums": games.num_envs, "torch_threads": 1}
    cost_limit_section = "algo_cfgs" if algorithm == "CPO" else "lagrange_cfgs"
    settings.setdefault(cost_limit_section, {})["cost_limit"] = float(budget)
    return omnisafe.Agent(algorithm, "Game-v0", custom_cfgs=settings)
