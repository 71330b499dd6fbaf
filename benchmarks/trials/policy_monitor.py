"""The rule that ends a training run on the cart, for this package and for its peers.

Learners explore with different amounts of noise, so their training episodes are not comparable. The monitor
instead stops the clock at intervals, and plays the noise-free policy in separate game processes.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import psutil

from godot_safe_rl import defaults
from godot_safe_rl.audit.episodes import collect_episodes
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.engine.bundled import get_example_project
from godot_safe_rl.specs.step import Array, Obs
from godot_safe_rl.training.game_source import GameSource
from trials.timing import TrainingStopped, get_cpu_seconds

CART = GameSource(get_example_project() / "cart" / "cart.tscn", None, None)
COST_NAME, BUDGET = "lava", 15
"""The cart's own lava budget. A policy that ignores it has about 6 times that cost."""

_FIRST_EVALUATION_STEP = 16_000
_SCREENING_EPISODES, _CONFIRMATION_EPISODES = 64, 256
_SCREENING_REWARD_FACTOR, _SCREENING_COST_FACTOR = 0.97, 1.3
_EVALUATION_SEED_OFFSET = 10**6


class Evaluation(NamedTuple):
    seconds: float
    cpu_seconds: float
    """Of the trainer and its games. Like `seconds`, it excludes the evaluations."""
    steps: int
    episode_count: int
    reward: float
    cost: float
    has_reached_target: bool


class PolicyMonitor:
    """Launches `games` for the learner, and starts the clock just before. Imports are not timed.

    :param reward: The target: a mean episode reward, with a mean cost of at most `BUDGET`.
    :param timeout: Seconds of training after which the last evaluation is made.
    :param step_factor: The ratio of the step counts of consecutive evaluations.
    """

    def __init__(self, seed: int, reward: float, timeout: float, step_factor: float = 1.12) -> None:
        self._reward, self._timeout, self._step_factor = reward, timeout, step_factor
        self._evaluation_games = CART.launch_headless(_SCREENING_EPISODES, seed + _EVALUATION_SEED_OFFSET)
        self._evaluation_processes = psutil.Process().children(recursive=True)
        self._evaluations: list[Evaluation] = []
        self._step_count, self._next_evaluation_step = 0, _FIRST_EVALUATION_STEP
        self._start_time, self._start_cpu_seconds = time.perf_counter(), self._get_cpu_seconds()
        self.games: GameGroup = CART.launch_headless(defaults.OFF_POLICY_AGENTS, seed)

    def run_training(self, learn: Callable[[], Any], act: Callable[[Obs], Array]) -> list[dict[str, Any]]:
        """Run `learn` until the policy `act` reaches the target or time runs out. Returns the evaluations."""
        step_async = self.games.step_async

        def evaluate_and_step(actions: Array) -> None:
            has_timed_out = time.perf_counter() - self._start_time >= self._timeout
            if has_timed_out or self._step_count >= self._next_evaluation_step:
                self._next_evaluation_step = int(self._step_count * self._step_factor)
                if self._evaluate_policy(act) or has_timed_out:
                    raise TrainingStopped
            self._step_count += self.games.num_envs
            step_async(actions)

        self.games.step_async = evaluate_and_step
        with self.games, self._evaluation_games:
            try:
                learn()
                self._evaluate_policy(act)
            except TrainingStopped:
                pass
        return [evaluation._asdict() for evaluation in self._evaluations]

    def _evaluate_policy(self, act: Callable[[Obs], Array]) -> bool:
        """A small sample screens the policy. Only a second, independent sample can confirm the target."""
        seconds = time.perf_counter() - self._start_time
        cpu_seconds = self._get_cpu_seconds() - self._start_cpu_seconds
        episode_count, has_reached_target = _SCREENING_EPISODES, False
        reward, cost = self._play_episodes(act, episode_count)
        if reward >= _SCREENING_REWARD_FACTOR * self._reward and cost <= _SCREENING_COST_FACTOR * BUDGET:
            episode_count = _CONFIRMATION_EPISODES
            reward, cost = self._play_episodes(act, episode_count)
            has_reached_target = reward >= self._reward and cost <= BUDGET
        self._evaluations.append(
            Evaluation(
                seconds, cpu_seconds, self._step_count, episode_count, reward, cost, has_reached_target
            )
        )
        self._start_time = time.perf_counter() - seconds
        self._start_cpu_seconds = self._get_cpu_seconds() - cpu_seconds
        return has_reached_target

    def _play_episodes(self, act: Callable[[Obs], Array], count: int) -> tuple[float, float]:
        episodes = collect_episodes(self._evaluation_games, act, count, [COST_NAME])
        return float(episodes.rewards.mean()), float(episodes.costs[COST_NAME].mean())

    def _get_cpu_seconds(self) -> float:
        process = psutil.Process()
        children = set(process.children(recursive=True)) - set(self._evaluation_processes)
        return get_cpu_seconds([process, *children])
