"""The game that an audit plays."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from godot_safe_rl.audit.game_key import GameKey, PolicyDigests
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.errors import remove_agent_limit
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.step import Obs

# An audit stops at the end of a round of episodes, so more agents waste more steps.
_MAX_AGENTS = 64
_MAX_AGENTS_FOR_LONG_EPISODES = 16
_LONG_EPISODE_STEPS = 400
# Comparing several processes reveals state that is drawn once for each launch.
_PROCESS_COUNT = 4
# The drift test needs several episodes from each agent.
_MIN_EPISODES_PER_AGENT = 4

GameOpener = Callable[[int, int | None, int], AbstractContextManager[GameGroup]]
"""Takes an agent count, a process count and a seed. Games that cannot be resized ignore the counts."""


@dataclass(frozen=True)
class AuditTarget:
    open_games: GameOpener
    compute_content_digest: Callable[[], str]
    """Called while the games run, since launching a project imports it, which writes files."""
    path: Path | None
    """The project, scene or executable. None for a Gymnasium id, or a game whose files are unknown."""
    arguments: tuple[str, ...] = ()
    policy_name: str | None = None
    max_agents: int | None = None
    """The agent count of training."""
    is_run_game: bool = True
    bind_opponents: Callable[[Policy], Mapping[str, "AuditTarget"]] | None = None
    """Set if other policies also play. It fixes their weights, in a target for each named opponent."""
    partners: PolicyDigests = ()
    opponents: PolicyDigests = ()

    def open_batch(
        self, seed: int, episode_length: float, episode_count: int | None = None
    ) -> AbstractContextManager[GameGroup]:
        """Launch the games of an audit, which plays `episode_count` episodes if that is given."""
        agent_count = self.get_agent_count(episode_length)
        if episode_count:
            agent_count = min(agent_count, max(1, episode_count // _MIN_EPISODES_PER_AGENT))
        if self.path is None:
            return self.open_games(agent_count, None, seed)
        return self.open_games(max(agent_count, _PROCESS_COUNT), _PROCESS_COUNT, seed)

    def get_agent_count(self, episode_length: float) -> int:
        return min(get_round_size(episode_length), self.max_agents or _MAX_AGENTS)

    def get_key(self, games: GameGroup) -> GameKey:
        return GameKey(
            content=self.compute_content_digest(),
            scene=games.spec.scene or (self.path.name if self.path and self.path.suffix == ".tscn" else ""),
            arguments=remove_agent_limit(self.arguments),
            policy_name=self.policy_name,
            action_repeat=games.interface.action_repeat,
            tick_rate=games.spec.tick_rate,
            engine=games.spec.engine,
            partners=self.partners,
            opponents=self.opponents,
        )


def get_round_size(episode_length: float) -> int:
    """Return the number of agents that play at once, for episodes of `episode_length` steps."""
    return _MAX_AGENTS if episode_length < _LONG_EPISODE_STEPS else _MAX_AGENTS_FOR_LONG_EPISODES


def create_audit_actor(games: GameGroup, policy: Policy, seed: int, *, in_game: bool) -> Callable[[Obs], Any]:
    """A policy plays in its own action mode: in NumPy, or `in_game` by the addon's own code."""
    if not in_game:
        return policy.create_actor(np.random.default_rng(seed))
    games.send_policy(policy.model_dump(mode="json"), seed)
    return lambda _: None


def derive_seed(seed: int, index: int) -> int:
    return int(np.random.SeedSequence([seed, index]).generate_state(1)[0])
