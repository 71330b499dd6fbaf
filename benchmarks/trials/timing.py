"""Timing code shared by this package and its peers."""

import time
from collections import deque
from collections.abc import Iterable

import numpy as np
import psutil

SECONDS = 3
HAZARD_BUDGET = 5
EPISODES = 200


def measure_training_rate(model, steps):
    """Agent-steps a second, without the first rollout."""
    model.learn(1)
    start, initial_steps = time.perf_counter(), model.num_timesteps
    model.learn(steps, reset_num_timesteps=False)
    return (model.num_timesteps - initial_steps) / (time.perf_counter() - start)


def measure_stepping_rate(env, seconds=SECONDS):
    """Agent-steps a second through `VecEnv.step`, under random actions."""
    actions = np.random.default_rng(0).uniform(-1, 1, (16, env.num_envs, 2)).astype(np.float32)
    env.reset()
    env.step(actions[0])
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        env.step(actions[steps % len(actions)])
        steps += 1
    return steps * env.num_envs / elapsed


def get_process_age():
    """Seconds since this process started. Linux keeps the boot's time in whole seconds, so it is not used."""
    start_time = psutil.Process().create_time() - psutil.boot_time()
    return time.clock_gettime(time.CLOCK_BOOTTIME) - start_time


def get_cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    """The user and system time of `processes`, in all."""
    return sum(sum(process.cpu_times()[:2]) for process in processes)


class TrainingStopped(Exception):
    """Unwinds a learner's training loop. Its argument, if any, is the result."""


def stop_at_target(games, reward, timeout):
    """Stops training once recent episodes earn `reward` within the hazard budget, or at `timeout`."""
    step_wait, episode_totals, recent_episodes = (
        games.step_wait,
        np.zeros((games.num_envs, 2)),
        deque(maxlen=EPISODES),
    )
    steps, means = 0, (0.0, np.inf)

    def wait_and_record():
        nonlocal steps, means
        result = step_wait()
        steps += games.num_envs
        episode_totals[:, 0] += result.rewards
        episode_totals[:, 1] += result.costs["hazard"]
        if result.dones.any():
            recent_episodes.extend(episode_totals[result.dones])
            episode_totals[result.dones] = 0
            means = np.mean(recent_episodes, axis=0).tolist()
            has_reached_target = (
                len(recent_episodes) == EPISODES and means[0] >= reward and means[1] <= HAZARD_BUDGET
            )
            if has_reached_target or get_process_age() > timeout:
                raise TrainingStopped(
                    {
                        "has_reached_target": has_reached_target,
                        "seconds": get_process_age(),
                        "steps": steps,
                        "reward": means[0],
                        "hazard": means[1],
                    }
                )
        return result

    games.step_wait = wait_and_record
