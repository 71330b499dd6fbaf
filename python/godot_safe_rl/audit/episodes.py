"""Plays whole episodes, with no bias toward short ones."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.constraints.budget import TOTAL, Unit, find_missing_costs, format_missing_cost
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array, BatchedEnv, Obs, Step

# The columns of a recorder's table. Each cost then has two: its total and its violating steps.
_AGENT, _INDEX, _REWARD, _LENGTH, _TRUNCATED, _FIRST_COST = range(6)


@dataclass(frozen=True)
class Episodes:
    """An entry for each episode, in the order in which they started."""

    rewards: Array
    lengths: Array
    truncated: Array
    costs: dict[str, Array]
    violations: dict[str, Array]
    """Steps with any of that cost."""
    agents: Array
    """Identifies the agent that played the episode."""
    indices: Array
    """The number of episodes that the agent had played before."""
    launches: Array
    """Identifies the game process."""

    def __len__(self) -> int:
        return len(self.rewards)

    @classmethod
    def concatenate(cls, batches: Sequence["Episodes"]) -> "Episodes":
        """Pool batches from different launches, whose agents and processes remain distinct."""
        names = dict.fromkeys(name for batch in batches for name in batch.costs)

        def join(attribute: str) -> Array:
            return np.concatenate([getattr(batch, attribute) for batch in batches])

        def join_identifiers(attribute: str) -> Array:
            offsets = np.cumsum([0, *(getattr(batch, attribute).max(initial=0) + 1 for batch in batches)])
            joined: Array = join(attribute) + np.repeat(offsets[:-1], [len(batch) for batch in batches])
            return joined

        return cls(
            join("rewards"),
            join("lengths"),
            join("truncated"),
            {name: np.concatenate([batch.get_costs(name) for batch in batches]) for name in names},
            {name: np.concatenate([batch.get_violations(name) for batch in batches]) for name in names},
            join_identifiers("agents"),
            join("indices"),
            join_identifiers("launches"),
        )

    def get_costs(self, name: str) -> Array:
        """A game declares a cost when it first adds to it, so an undeclared cost is 0."""
        return self.costs.get(name, np.zeros(len(self)))

    def get_violations(self, name: str) -> Array:
        return self.violations.get(name, np.zeros(len(self)))

    def get_ratio_terms(self, name: str, unit: Unit) -> tuple[Array, Array]:
        """Return each episode's numerator and denominator of the cost `name`, in `unit`."""
        if unit is Unit.SHARE_OF_STEPS:
            return self.get_violations(name), self.lengths
        costs = self.get_costs(name)
        return 1.0 * (costs > 0) if unit is Unit.SHARE_OF_EPISODES else costs, np.ones(len(self))

    def compute_mean_cost(self, name: str, unit: Unit) -> float:
        """Return the mean of the cost `name`, in `unit`."""
        numerators, denominators = self.get_ratio_terms(name, unit)
        return float(numerators.sum() / denominators.sum())


class EpisodeRecorder:
    """Totals steps into episodes, in start order. Taking the first to finish would favour short ones."""

    def __init__(self, agent_counts: Sequence[int], *, with_total: bool = True) -> None:
        """`with_total` adds the sum of the costs, under the name `TOTAL`."""
        self._launches = np.repeat(np.arange(len(agent_counts)), agent_counts)
        self._with_total = with_total
        self._cost_columns: dict[str, int] = {}
        self.parameters: dict[int, dict[str, float]] = {}
        """By episode index, the parameter values of each finished episode that reported any."""
        self.agent_count, self._started_count = len(self._launches), 0
        # Each agent's episode in progress, and the row of `_table` that it will fill, or -1 before it starts.
        self._running = np.zeros((self.agent_count, _FIRST_COST))
        self._running[:, _AGENT] = np.arange(self.agent_count)
        self._rows = np.full(self.agent_count, -1)
        self._table = np.zeros_like(self._running)

    @property
    def complete_count(self) -> int:
        """The number of episodes that started before the oldest unfinished one."""
        return int(self._rows[self._rows >= 0].min(initial=self._started_count))

    def add_step(self, step: Step) -> None:
        if len(starting := np.flatnonzero((self._rows < 0) & (step.active | step.waiting | step.dones))):
            self._start_episodes(starting)
        costs = {name: values * step.active for name, values in step.costs.items()}
        if costs and self._with_total:
            costs.setdefault(TOTAL, np.sum(list(costs.values()), axis=0))
        for name in [name for name in costs if name not in self._cost_columns]:
            self._cost_columns[name] = self._running.shape[1]
            self._running, self._table = (np.pad(x, [(0, 0), (0, 2)]) for x in (self._running, self._table))
        self._running[:, _REWARD] += step.rewards * step.active
        self._running[:, _LENGTH] += step.active
        self._running[:, _TRUNCATED] = step.truncated
        for name, values in costs.items():
            self._running[:, self._cost_columns[name]] += values
            self._running[:, self._cost_columns[name] + 1] += values > 0
        if len(ended := np.flatnonzero(step.dones)):
            for agent in ended:
                if parameters := step.extras.get(agent, {}).get("episode_parameters"):
                    self.parameters[int(self._rows[agent])] = parameters
            self._finish_episodes(ended)

    def get_episodes(self, count: int) -> Episodes:
        """Return the first `count` episodes. It must not exceed `complete_count`."""
        return self._convert_rows(self._table[:count])

    def get_started_episodes(self) -> Episodes:
        """Return every episode that has had a step, with partial totals for the unfinished ones."""
        is_running = self._rows >= 0
        self._table[self._rows[is_running]] = self._running[is_running]
        rows = self._table[: self._started_count]
        return self._convert_rows(rows[rows[:, _LENGTH] > 0])

    def _start_episodes(self, agents: Array) -> None:
        self._rows[agents] = self._started_count + np.arange(len(agents))
        self._started_count += len(agents)
        if self._started_count > len(self._table):
            self._table = np.pad(self._table, [(0, len(self._table)), (0, 0)])

    def _finish_episodes(self, agents: Array) -> None:
        self._table[self._rows[agents]] = self._running[agents]
        self._running[agents, _INDEX] += 1
        self._running[agents, _REWARD:] = 0
        self._rows[agents] = -1

    def _convert_rows(self, rows: Array) -> Episodes:
        columns = rows.T.copy()
        agents = columns[_AGENT].astype(int)
        return Episodes(
            columns[_REWARD],
            columns[_LENGTH].astype(int),
            columns[_TRUNCATED] > 0,
            {name: columns[column] for name, column in self._cost_columns.items()},
            {name: columns[column + 1] for name, column in self._cost_columns.items()},
            agents,
            columns[_INDEX].astype(int),
            self._launches[agents],
        )


def record_episodes(
    env: BatchedEnv,
    act: Callable[[Obs], Any],
    recorder: EpisodeRecorder,
    seed: int | None,
    should_stop: Callable[[int], bool],
) -> None:
    """Reset `env`, and step it until `should_stop` accepts the recorder's `complete_count`."""
    with closing(collect_steps(env, act, seed)) as steps:
        while not should_stop(recorder.complete_count):
            recorder.add_step(next(steps))


def collect_episodes(
    env: BatchedEnv, act: Callable[[Obs], Any], count: int, names: Sequence[str] = (), seed: int | None = None
) -> Episodes:
    """Play `count` episodes and total their costs: those that the env sends, and `names`, which it must."""
    recorder = EpisodeRecorder([env.num_envs], with_total=TOTAL in names)
    record_episodes(env, act, recorder, seed, lambda complete_count: complete_count >= count)
    episodes = recorder.get_episodes(count)
    if missing := find_missing_costs(names, episodes.costs):
        raise UsageError(format_missing_cost(missing[0], episodes.costs))
    return episodes
