"""A rollout buffer that holds costs beside rewards."""

from typing import Any

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer

from godot_safe_rl.constraints.meter import CostMeasurement
from godot_safe_rl.specs.step import Array, Obs, Step, concatenate_batches, select_rows


def compute_gae(
    signals: Array,
    values: Array,
    next_values: Array,
    dones: Array,
    gamma: float | Array,
    gae_lambda: float,
    active: Array | None = None,
) -> Array:
    """GAE (Schulman et al. 2016) for several signals at once, each array steps × agents × signals.

    `next_values` is the value of the state that a step led to, within its own episode: 0 after a
    termination, and the last observation's value after a time limit. `dones` and `active` are steps × agents.
    An inactive step passes the next step's advantage on, with no discount.
    """
    advantages: Array = signals + gamma * next_values - values
    trace_decay = gamma * gae_lambda * ~dones[..., None]
    if active is not None and not active.all():
        advantages[~active] = 0
        trace_decay = np.where(active[..., None], trace_decay, 1.0)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += trace_decay[step] * advantages[step + 1]
    return advantages


class CostRolloutBuffer(RolloutBuffer):
    """SB3's buffer for any observation space, with `costs`, `cost_values`, `cost_advantages` and
    `cost_returns`, each steps × agents × budgets. `observations` has a row for each active step.
    """

    observations: Any

    def __init__(self, *args: Any, n_costs: int = 0, **kwargs: Any) -> None:
        self.n_costs = n_costs
        # The last step's `waiting` and actions, if any agent is waiting. They outlast a rollout.
        self._pending: tuple[Array, Array] | None = None
        super().__init__(*args, **kwargs)

    def reset(self) -> None:
        shape = (self.buffer_size, self.n_envs)
        self.actions = np.zeros((*shape, self.action_dim), dtype=np.float32)
        self.rewards = np.zeros(shape, dtype=np.float32)
        self.costs = np.zeros((*shape, self.n_costs))
        self.episode_starts = np.zeros(shape, dtype=np.float32)
        self.dones = np.zeros(shape, dtype=bool)
        self.truncated = np.zeros(shape, dtype=bool)
        self.active = np.ones(shape, dtype=bool)
        self._observations: list[Obs] = []
        self._truncated_observations: list[Obs] = []
        self.pos, self.full = 0, False

    def restore_pending_actions(self, actions: Array, episode_starts: Array) -> None:
        """Overwrite the action of each waiting agent with the one whose outcome it awaits."""
        if self._pending is not None:
            waiting, pending_actions = self._pending
            rows = waiting & (episode_starts == 0)
            actions[rows] = pending_actions[rows]

    def add_step(self, obs: Obs, episode_starts: Array, actions: Array, step: Step, costs: Array) -> None:
        self._observations.append(obs)
        if step.truncated.any():
            self._truncated_observations.append(select_rows(step.final_obs, step.truncated[step.dones]))
        self.actions[self.pos] = actions.reshape(self.n_envs, self.action_dim)
        self.episode_starts[self.pos] = episode_starts
        self.rewards[self.pos] = step.rewards
        self.costs[self.pos] = costs
        self.dones[self.pos] = step.dones
        self.truncated[self.pos] = step.truncated
        self.active[self.pos] = step.active
        self._pending = (step.waiting, actions) if step.waiting.any() else None
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def collect_states(self, last_obs: Obs) -> Obs:
        """Return the states to evaluate: those acted on, `last_obs`, then those at a time limit."""
        states = concatenate_batches([*self._observations, last_obs, *self._truncated_observations])
        rows = slice(self.rewards.size) if self.active.all() else np.flatnonzero(self.active)
        self.observations = select_rows(states, rows)
        return states

    def compute_advantages(
        self, state_values: Array, measurement: CostMeasurement, offsets: Array | float = 0.0
    ) -> None:
        """`state_values` has a row for each of `collect_states`: the reward's value, then each cost's."""
        visited_count = self.rewards.size + self.n_envs
        values = state_values[:visited_count].reshape(self.buffer_size + 1, self.n_envs, -1)
        next_values = np.where(self.dones[..., None], 0, values[1:])
        next_values[self.truncated] = state_values[visited_count:]
        values = values[:-1]
        # The remaining cost is the state's value times a weight that the episode's violations determine. So
        # the critics learn the state's value alone, and the advantage still reflects earlier violations.
        discounts = np.dstack([np.ones_like(self.rewards), measurement.discounts])
        advantages = compute_gae(
            np.dstack([self.rewards, measurement.signals]) - offsets,
            values,
            next_values,
            self.dones,
            self.gamma * discounts,
            self.gae_lambda,
            self.active,
        )
        returns = advantages + values
        advantages[..., 1:] *= measurement.weights
        self.values, self.cost_values = values[..., 0], values[..., 1:]
        self.advantages, self.cost_advantages = advantages[..., 0], advantages[..., 1:]
        self.returns, self.cost_returns = returns[..., 0], returns[..., 1:]
