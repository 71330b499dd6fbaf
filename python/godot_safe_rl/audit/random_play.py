"""Plays random actions for a limited time, and records the episodes and the observations' ranges."""

import time
from collections.abc import Callable, Generator
from contextlib import closing

import numpy as np

from godot_safe_rl.audit.episodes import EpisodeRecorder, Episodes
from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.specs.step import Array, Obs, Step


def collect_random_steps(games: GameGroup, seed: int) -> Generator[Step, None, None]:
    rng = np.random.default_rng(seed)
    return collect_steps(games, lambda _: games.sample_random_actions(rng))


class RandomPlay:
    """It can be read while it runs, and can stop with episodes unfinished."""

    def __init__(self, games: GameGroup, episode_count: int, *, with_total: bool) -> None:
        """`with_total` also records the sum of the costs."""
        self.games, self._episode_count = games, episode_count
        self._recorder = EpisodeRecorder(games.agent_counts, with_total=with_total)
        self.step_count = self.finished_count = 0
        self.has_started = False
        """Whether any agent has had an active step. A plugin game may delay its first reset."""
        self.observation_ranges: dict[str, Array] = {}
        """The minimum and the maximum of each index, as two rows."""

    @property
    def is_complete(self) -> bool:
        return self._recorder.complete_count >= self._episode_count

    def run(self, seed: int, max_seconds: float, on_step: Callable[[float], None]) -> None:
        """Play until `is_complete`, or for `max_seconds`. `on_step` receives the elapsed seconds."""
        start_time, elapsed = time.monotonic(), 0.0
        with closing(collect_random_steps(self.games, seed)) as steps:
            while not self.is_complete and (elapsed < max_seconds or not self.has_started):
                step = next(steps)
                self._recorder.add_step(step)
                self._record_ranges(step.obs)
                self.step_count += 1
                self.has_started |= bool(step.active.any())
                self.finished_count += int(step.dones.sum())
                elapsed = time.monotonic() - start_time
                on_step(elapsed)

    def get_whole_episodes(self) -> Episodes:
        return self._recorder.get_episodes(min(self._recorder.complete_count, self._episode_count))

    def get_episodes(self) -> Episodes:
        """Return the requested episodes, or until `is_complete` all that have started, as far as they got."""
        return self.get_whole_episodes() if self.is_complete else self._recorder.get_started_episodes()

    def _record_ranges(self, obs: Obs) -> None:
        for spec in self.games.interface.observations:
            rows = (obs[spec.name] if isinstance(obs, dict) else obs).reshape(self.games.num_envs, -1)
            rows = np.vstack([rows, self.observation_ranges.get(spec.name, rows[:0])])
            self.observation_ranges[spec.name] = np.array([rows.min(axis=0), rows.max(axis=0)])
