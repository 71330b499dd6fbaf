"""A bounded replay buffer of raw transitions, from which n-step returns are computed at sampling time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from godot_safe_rl.specs.step import Array

MAX_BYTES = 200 << 20
MAX_SAVED_BYTES = 48 << 20
"""Writing a file takes several times this much memory."""


class Transitions(NamedTuple):
    """One step of each agent, or in the buffer, steps × agents."""

    obs: Array
    actions: Array
    rewards: Array
    costs: Array
    """As the game charged them, so that λ and the budgets can change later."""
    next_obs: Array
    """Within the same episode."""
    dones: Array
    terminated: Array
    active: Array


class ReplayBuffer:
    """At most `capacity` transitions and `MAX_BYTES`: a ring of each agent's latest active steps."""

    def __init__(self, example: Transitions, capacity: int) -> None:
        self._agent_count = len(example.obs)
        self._step_bytes = sum(array.nbytes for array in example)
        self._max_steps = max(2, min(capacity // self._agent_count, MAX_BYTES // self._step_bytes))
        # The system commits these pages only when they are written.
        self._data = Transitions(*(np.zeros((self._max_steps, *a.shape), a.dtype) for a in example))
        self._step_counts = np.zeros(self._agent_count, int)

    def __len__(self) -> int:
        return int(np.minimum(self._step_counts, self._max_steps).sum())

    def add_step(self, transitions: Transitions) -> None:
        agents = np.flatnonzero(transitions.active)
        steps = self._step_counts[agents] % self._max_steps
        for column, values in zip(self._data, transitions, strict=True):
            column[steps, agents] = values[agents]
        self._step_counts[agents] += 1

    def truncate_episodes(self) -> None:
        """Call after a reset, so that no return continues from the old episodes into the new ones."""
        self._data.dones[(self._step_counts - 1) % self._max_steps, np.arange(self._agent_count)] = True

    def get_latest(self, step_count: int) -> Transitions:
        """The column of an agent with fewer steps starts with inactive ones."""
        step_count = min(step_count, self._max_steps, self._step_counts.max())
        steps, agents = self._step_counts + np.arange(-step_count, 0)[:, None], np.arange(self._agent_count)
        latest = Transitions(*(column[steps % self._max_steps, agents] for column in self._data))
        return latest._replace(active=steps >= 0)

    def sample_windows(self, count: int, length: int) -> tuple[Transitions, Array]:
        """Return windows of consecutive steps, and a `length` × `count` mask of the steps in each.

        A window ends early with its episode or with the buffer. `obs` and `actions` are those of its first
        step, `next_obs` and `terminated` those of its last, and the other arrays have a row for each step.
        """
        ends = np.minimum(self._step_counts, self._max_steps).cumsum()
        indices = np.random.randint(ends[-1], size=count)
        agents = ends.searchsorted(indices, side="right")
        step_counts = self._step_counts[agents]
        steps = step_counts - (ends[agents] - indices) + np.arange(length)[:, None]
        rows = steps % self._max_steps * self._agent_count + agents
        data = Transitions(*(column.reshape(-1, *column.shape[2:]) for column in self._data))
        dones = data.dones[rows]
        mask = (steps < step_counts) & (dones.cumsum(axis=0) == dones)
        last_rows = rows[mask.sum(axis=0) - 1, np.arange(count)]
        windows = Transitions(
            obs=data.obs[rows[0]],
            actions=data.actions[rows[0]],
            rewards=data.rewards[rows],
            costs=data.costs[rows],
            next_obs=data.next_obs[last_rows],
            dones=dones,
            terminated=data.terminated[last_rows],
            active=data.active[rows],
        )
        return windows, mask

    def state_dict(self) -> dict[str, Array]:
        """Return the latest steps, up to `MAX_SAVED_BYTES`."""
        return self.get_latest(max(1, MAX_SAVED_BYTES // self._step_bytes))._asdict()

    @classmethod
    def from_state_dict(
        cls, state: Mapping[str, Array], agent_count: int, capacity: int
    ) -> "ReplayBuffer | None":
        """With another `agent_count` than the saved one, each saved agent's steps stay consecutive."""
        saved = Transitions(**state)
        saved.dones[-1:] = True
        step_count, columns = saved.dones.size // agent_count, []
        for column in saved:
            rows = column.swapaxes(0, 1).reshape(-1, *column.shape[2:])[: step_count * agent_count]
            columns.append(rows.reshape(agent_count, step_count, *column.shape[2:]).swapaxes(0, 1))
        if not step_count:
            return None
        buffer = cls(Transitions(*(column[0] for column in columns)), capacity)
        for step in zip(*columns, strict=True):
            buffer.add_step(Transitions(*step))
        buffer.truncate_episodes()
        return buffer
