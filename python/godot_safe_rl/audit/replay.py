"""Plays an audit's worst episode again, from its seed."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from godot_safe_rl.audit.records import Audit
from godot_safe_rl.audit.target import create_audit_actor
from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.constraints.budget import find_missing_costs, select_costs
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.game import derive_game_seed
from godot_safe_rl.specs.step import Obs, select_rows

# A power of two, which leaves a tick's length the same to the last bit.
_FAST_FORWARD_SPEED = 256


@dataclass(frozen=True)
class Replay:
    """A process's agents share its random generator, so all of them must play, up to the episode's end."""

    audit: Audit
    cost_name: str
    cost: float
    process_index: int
    agent_index: int
    """Within that process."""
    episode_index: int
    """Among that agent's."""

    @classmethod
    def find_worst(cls, audits: Sequence[Audit], name: str | None) -> "Replay":
        """Rank episodes by the cost `name`, or else by the first cost that fired or has a lower bound."""
        entries = [(n, a, d) for a in audits for n, d in a.details.items()]
        names = list(dict.fromkeys(n for n, _, _ in entries))
        if name is not None and name not in names:
            raise UsageError(f"No audit has the cost {name!r}. They have: {', '.join(names) or 'none'}.")
        name = next(
            (n for n, _, d in entries if (d.worst_cost or d.is_lower_bound) and name in (None, n)), None
        )
        if name is None:
            raise UsageError("No audited episode had any such cost, so none is the worst.")
        _, audit, detail = max(
            (item for item in entries if item[0] == name),
            key=lambda item: item[2].worst_cost * (-1 if item[2].is_lower_bound else 1),
        )
        episode, agent = divmod(detail.worst_episode, sum(audit.shares))
        process = int(np.searchsorted(np.cumsum(audit.shares), agent, side="right"))
        return cls(audit, name, detail.worst_cost, process, agent - sum(audit.shares[:process]), episode)

    @property
    def seed(self) -> int:
        return derive_game_seed(self.audit.evaluation.seed, self.process_index)

    @property
    def agent_count(self) -> int:
        return self.audit.shares[self.process_index]

    def replay_episode(self, games: GameGroup, policy: Policy) -> float:
        """On one game, launched with `seed` and `agents`. Returns what the episode cost this time."""
        if games.num_envs != self.agent_count:
            raise UsageError(
                f"The audit had {self.agent_count} agents in a process, and the game has {games.num_envs}."
            )
        evaluation, agent_counts = self.audit.evaluation, self.audit.shares
        seed = self.seed if evaluation.in_game else evaluation.seed
        actor = create_audit_actor(games, policy, seed, in_game=evaluation.in_game)
        # The actor draws its noise for the whole audit's batch, so this process's rows keep their indices.
        first_row = sum(agent_counts[: self.process_index])
        rows = (np.arange(sum(agent_counts)) - first_row).clip(0, self.agent_count - 1)
        episode_index, is_episode_start, cost = 0, True, 0.0

        def compute_process_actions(obs: Obs) -> Any:
            if is_episode_start and episode_index in (0, self.episode_index):
                speed = 1 if episode_index == self.episode_index else _FAST_FORWARD_SPEED
                games.games[0].send_message(
                    {"type": "spotlight", "indices": [self.agent_index], "speed": speed}
                )
            actions = actor(select_rows(obs, rows))
            return None if actions is None else actions[first_row : first_row + self.agent_count]

        with closing(collect_steps(games, compute_process_actions, self.seed)) as steps:
            while episode_index <= self.episode_index:
                step = next(steps)
                # A game declares a cost when it first adds to it.
                is_declared = not find_missing_costs([self.cost_name], step.costs)
                if episode_index == self.episode_index and is_declared:
                    cost += select_costs(step.costs, [self.cost_name], self.agent_count)[self.agent_index, 0]
                is_episode_start = bool(step.dones[self.agent_index])
                episode_index += is_episode_start
        return float(cost)
