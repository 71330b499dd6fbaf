"""One step of a batch of agents, as arrays: the format that games, algorithms and audits share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Obs: TypeAlias = Array | dict[str, Array]


@dataclass(slots=True)
class Step:
    """What every agent reports after one action. Arrays have a row for each agent."""

    obs: Obs
    """For an agent whose episode ended, this is the next episode's first observation."""
    rewards: Array
    costs: Mapping[str, Array]
    dones: Array
    truncated: Array
    final_obs: Obs
    """The ended episodes' last observations: a row for each true entry of `dones`, in order."""
    extras: dict[int, dict[str, Any]] = field(default_factory=dict)
    """Additional info entries, by agent index."""
    active: Array = None  # type: ignore[assignment]
    """False for a row that has no outcome in this step. All true by default.

    Such a step belongs to no episode: its reward and costs are 0, and it is not done. Unless it is `waiting`,
    the row is vacant or between two episodes, and its action was not applied. The `obs` that precedes a row's
    next active step is the observation that its agent acted on.
    """
    waiting: Array = None  # type: ignore[assignment]
    """True for an inactive row whose agent has acted, and has not yet requested its next decision.

    The row's next action is ignored. Its next active step has the outcome of the action that was applied, so
    a learner must store that action with it. All false by default.
    """
    agent_ids: Array = None  # type: ignore[assignment]
    """Identifies each row's agent among those that its process has had for this policy. -1 if vacant."""

    def __post_init__(self) -> None:
        if self.active is None:
            self.active = np.ones(len(self.dones), bool)
        if self.waiting is None:
            self.waiting = np.zeros(len(self.dones), bool)
        if self.agent_ids is None:
            self.agent_ids = np.arange(len(self.dones))


class BatchedEnv(Protocol):
    """A batch of agents that step in lockstep. Each resets automatically when its episode ends."""

    num_envs: int

    def reset(self, seed: int | None = None) -> Obs: ...

    def step(self, actions: Array) -> Step: ...


def select_rows(obs: Obs, rows: Any) -> Obs:
    """Return the given rows of a batch of observations."""
    if isinstance(obs, dict):
        return {key: values[rows] for key, values in obs.items()}
    selected: Array = obs[rows]
    return selected


def select_step_rows(step: Step, rows: Array) -> Step:
    """Return the step of the agents at the ascending indices `rows`."""
    final_rows = (np.cumsum(step.dones) - 1)[rows[step.dones[rows]]]
    return Step(
        select_rows(step.obs, rows),
        step.rewards[rows],
        {name: values[rows] for name, values in step.costs.items()},
        step.dones[rows],
        step.truncated[rows],
        select_rows(step.final_obs, final_rows),
        {index: step.extras[row] for index, row in enumerate(rows.tolist()) if row in step.extras},
        step.active[rows],
        step.waiting[rows],
        step.agent_ids[rows],
    )


def concatenate_batches(batches: list[Any]) -> Obs:
    """Concatenate batches of observations along the agent axis."""
    if isinstance(batches[0], dict):
        return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}
    concatenated: Array = np.concatenate(batches)
    return concatenated
