"""Estimate the current policy's mean episode totals from rollouts that cut across episodes."""

from collections import deque
from collections.abc import Mapping

import numpy as np

from godot_safe_rl.specs.step import Array

_MAX_CENSORED_FRACTION = 0.05


class LifeTable:
    """A life table of episodes (Kaplan and Meier 1958).

    For each age, in steps, it stores the recent termination rate and mean amount. The mean episode total is
    Σ survival(age) · amount(age). Unfinished episodes count for the ages that they have reached, so the
    estimate tracks the policy closely, without the bias toward short episodes of a mean over finished ones.
    """

    def __init__(self, episode_starts: Array, column_count: int, min_window_size: int = 16) -> None:
        """An agent whose entry in `episode_starts` is false is counted from its next episode."""
        agent_count = len(episode_starts)
        self.window_size = max(min_window_size, agent_count // 4)
        """The minimum number of recent episodes behind each age's row."""
        self._is_counted = np.array(episode_starts, dtype=bool)
        self._ages = np.zeros(agent_count, dtype=np.int64)
        self._running_totals = np.zeros((agent_count, column_count))
        self.is_complete = False
        """Whether the table has covered whole episodes: nearly all end within the ages that it has."""
        self.max_totals = np.zeros(column_count)
        """The largest total of any episode, finished or not."""
        self._finished_totals: deque[Array] = deque(maxlen=max(256, 2 * agent_count))
        # A row for each age: the visit count, the termination count, then the sum of each column.
        self._table = np.zeros((0, 2 + column_count))

    def add_rollout(self, amounts: Array, dones: Array, active: Array | None = None) -> None:
        """`amounts` is steps × agents × columns, and the others are steps × agents.

        A step where `active` is false belongs to no episode, and does not age one.
        """
        # A step that ends an episode must count, or the table would miss its termination.
        active = np.ones_like(dones) if active is None else active | dones
        ages = np.empty(dones.shape, dtype=np.int64)
        is_counted = np.empty_like(dones)
        for step, done in enumerate(dones):
            ages[step], is_counted[step] = self._ages, self._is_counted & active[step]
            self._ages += active[step]
            self._running_totals += amounts[step]
            if done.any():
                self._finished_totals.extend(self._running_totals[done & self._is_counted])
                self.max_totals = np.maximum(self.max_totals, self._running_totals.max(axis=0))
                self._is_counted |= done
                self._ages[done] = 0
                self._running_totals[done] = 0

        self.max_totals = np.maximum(self.max_totals, self._running_totals.max(axis=0))

        ages = ages[is_counted]
        row_count = max(len(self._table), ages.max(initial=-1) + 1)
        weights = [None, dones[is_counted], *amounts[is_counted].T]
        new_table = np.stack([np.bincount(ages, weight, row_count) for weight in weights], axis=1)
        old_table = np.pad(self._table, [(0, row_count - len(self._table)), (0, 0)])
        retention = np.clip((self.window_size - new_table[:, :1]) / np.maximum(old_table[:, :1], 1), 0, 1)
        self._table = new_table + retention * old_table
        self.is_complete |= bool(self._compute_survival()[-1] <= _MAX_CENSORED_FRACTION)

    def estimate_means(self) -> Array:
        """Return each column's mean episode total, up to the oldest age that an episode has reached."""
        means: Array = self._compute_survival()[:-1] @ (self._table[:, 2:] / self._table[:, :1])
        return means

    def estimate_remaining_steps(self) -> float:
        """Return the mean steps beyond the oldest age, assuming that the survivors are half-way through."""
        return float(self._compute_survival()[-1] * len(self._table))

    def get_recent_totals(self) -> Array:
        """Return the totals of recently finished episodes, as episodes × columns."""
        return np.array(self._finished_totals)

    def state_dict(self) -> dict[str, Array]:
        """Episodes in progress are censored: the table has them for the ages that they reached."""
        return {
            "table": self._table,
            "finished": self.get_recent_totals(),
            "is_known": np.array([self.is_complete]),
        }

    def load_state_dict(self, state: Mapping[str, Array]) -> None:
        column_count = self._running_totals.shape[1]
        self._table = state["table"].reshape(-1, 2 + column_count)
        self._finished_totals.extend(state["finished"].reshape(-1, column_count))
        self.is_complete = bool(state["is_known"].item())

    def _compute_survival(self) -> Array:
        """Return the probability of reaching each age, and last that of outliving the table."""
        return np.cumprod(np.append(1.0, 1 - self._table[:, 1] / self._table[:, 0]))
