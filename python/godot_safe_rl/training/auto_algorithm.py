"""`--algo auto`: choose the learner and the agent count from a game's spaces and measured speed."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.storage.algorithm_arguments import accepts_arguments
from godot_safe_rl.storage.settings import Algorithm, Settings

_CANDIDATES = Algorithm.TD3_LAGRANGIAN, Algorithm.PPO_LAGRANGIAN
_WARMUP_STEPS, _TIMED_STEPS = 5, 40
_MAX_PROBE_SECONDS = 2
_FAST_STEPS_PER_SECOND = 25_000
"""From this speed, PPO's default run takes under three minutes."""
_MIN_ON_POLICY_STEPS = 1_000_000
_MAX_OFF_POLICY_INPUTS = 1024
_MAX_OFF_POLICY_CONTINUOUS_ACTIONS = 5


def resolve_algorithm(settings: Settings, games: GameGroup) -> tuple[Settings, str]:
    """Return `settings` with a concrete algorithm, and a sentence that says why. It may step `games`."""
    candidates = [item for item in _CANDIDATES if accepts_arguments(settings.set, item.value)]
    if (
        settings.preset
        or settings.curve
        or (games.spec.budget_presets and Algorithm.TD3_LAGRANGIAN in candidates)
    ):
        algorithm, reason = Algorithm.TD3_LAGRANGIAN, "only it trains for several budgets at once"
    elif len(candidates) == 1:
        algorithm, reason = candidates[0], "only it has the arguments of --set"
    else:
        interface = ObservationPooling(games.interface, settings.image_resolution).pooled_interface
        algorithm, reason = choose_algorithm(interface, settings.steps, lambda: _measure_speed(games))
    return replace(settings, algo=algorithm), f"Chose {algorithm.value}, because {reason}."


def choose_algorithm(
    interface: Interface, steps: int | None, measure_speed: Callable[[], float]
) -> tuple[Algorithm, str]:
    continuous_count = sum(action.size for action in interface.actions if not action.is_discrete)
    if interface.input_size > _MAX_OFF_POLICY_INPUTS:
        return Algorithm.PPO_LAGRANGIAN, f"{interface.input_size:,} observations are too many to replay"
    if continuous_count > _MAX_OFF_POLICY_CONTINUOUS_ACTIONS:
        return Algorithm.PPO_LAGRANGIAN, f"it is the more reliable with {continuous_count} continuous actions"
    if steps is not None and steps >= _MIN_ON_POLICY_STEPS:
        return Algorithm.PPO_LAGRANGIAN, f"it is the fastest at {steps:,} steps"
    if continuous_count and steps is None:
        return Algorithm.TD3_LAGRANGIAN, "it needs the fewest steps for continuous actions"
    steps_per_second = measure_speed()
    speed = f"the game runs {float(f'{steps_per_second:.2g}'):,.0f} steps a second"
    if steps_per_second >= _FAST_STEPS_PER_SECOND:
        return Algorithm.PPO_LAGRANGIAN, f"{speed}, so its many steps are cheap"
    return Algorithm.TD3_LAGRANGIAN, f"{speed}, and this learner needs the fewest"


def _measure_speed(games: GameGroup) -> float:
    """Use the median step, which a brief load from another process does not change."""
    rng, times = np.random.default_rng(0), []
    for _ in islice(
        collect_steps(games, lambda _: games.sample_random_actions(rng)), _WARMUP_STEPS + _TIMED_STEPS
    ):
        times.append(time.perf_counter())
        if len(times) > _WARMUP_STEPS + 1 and times[-1] - times[0] > _MAX_PROBE_SECONDS:
            break
    return games.num_envs / float(np.median(np.diff(times[_WARMUP_STEPS:])))
