import contextlib
import time
from typing import Any

import numpy as np

from trials import timing


def _open_env(game=None, **options):
    from godot_safe_rl import GodotSafeWrapper

    return contextlib.closing(GodotSafeWrapper(game, **{"seed": 0} | options))


def measure_training(steps, sizes):
    from godot_safe_rl import LagrangianPPO

    with _open_env() as env:
        model = LagrangianPPO("MlpPolicy", env, seed=0)
        assert (model.n_steps * env.num_envs, model.batch_size, model.n_epochs) == sizes
        return timing.measure_training_rate(model, steps)


def measure_point_goal(steps):
    from godot_safe_rl import LagrangianPPO
    from godot_safe_rl.training.game_source import GameSource

    with _open_env(GameSource("SafetyPointGoal1-v0", None, None).launch_headless(None, 0)) as env:
        return timing.measure_training_rate(
            LagrangianPPO("MlpPolicy", env, constraint_threshold=25, seed=0), steps
        )


def measure_stepping(game, agents, **options):
    with _open_env(game, agents=agents, **options) as env:
        return timing.measure_stepping_rate(env)


def measure_step_times(game, agents, **options):
    """Milliseconds for each step of all agents: on the clock, and of this process's CPU."""
    with _open_env(game, agents=agents, **options) as env:
        start, start_cpu = time.perf_counter(), time.process_time()
        wall = 1000 * agents / timing.measure_stepping_rate(env)
        return {"wall": wall, "cpu": wall * (time.process_time() - start_cpu) / (time.perf_counter() - start)}


def measure_first_step():
    with _open_env() as env:
        env.reset()
        env.step(np.zeros((env.num_envs, 2)))
        return timing.get_process_age()


def measure_time_to_target(seed, reward):
    from godot_safe_rl import LagrangianPPO, defaults

    with _open_env(seed=seed) as env:
        model = LagrangianPPO(
            "MlpPolicy", env, constraint_threshold={"hazard": timing.HAZARD_BUDGET}, seed=seed
        )
        timing.stop_at_target(env.games, reward, np.inf)
        try:
            model.learn(defaults.STEPS)
        except timing.TrainingStopped as stop:
            return stop.args[0]
    raise RuntimeError(f"Training ended before reaching reward={reward} within the hazard budget.")


def train_on_cart(seed: int, **monitor_options: float) -> list[dict[str, Any]]:
    """Default `LagrangianTD3`. See `PolicyMonitor` for the options and the result."""
    from godot_safe_rl import GodotSafeWrapper, LagrangianTD3
    from trials.policy_monitor import BUDGET, COST_NAME, PolicyMonitor

    monitor = PolicyMonitor(seed, **monitor_options)
    env = GodotSafeWrapper(monitor.games)
    model = LagrangianTD3("MlpPolicy", env, constraint_threshold={COST_NAME: BUDGET}, seed=seed)
    return monitor.run_training(
        lambda: model.learn(None), lambda obs: model.predict(obs, deterministic=True)[0]
    )


def measure_cpu_split(steps):
    """Microseconds of one core for each agent-step of training, with the arithmetic at BLAS's pace."""
    import psutil
    import torch

    from godot_safe_rl import LagrangianPPO

    def get_cpu_seconds():
        process = psutil.Process()
        return np.array([timing.get_cpu_seconds(side) for side in (process.children(), [process])])

    with _open_env() as env:
        model = LagrangianPPO("MlpPolicy", env, seed=0).learn(1)
        before, initial_steps = get_cpu_seconds(), model.num_timesteps
        model.learn(steps, reset_num_timesteps=False)
        game, python = (get_cpu_seconds() - before) / (model.num_timesteps - initial_steps) * 1e6

    torch.set_num_threads(1)
    rows, weights = torch.randn(model.batch_size, 64), torch.randn(64, 64)
    start = time.perf_counter()
    for _ in range(2000):
        rows @ weights
    per_product = (time.perf_counter() - start) / (2000 * rows.numel() * 64)
    # Each weight is used once to value a step, and three times in each epoch.
    products = sum(p.numel() for p in model.policy.parameters()) * (1 + 3 * model.n_epochs)
    return {"game": game, "python": python, "arithmetic": products * per_product * 1e6}
