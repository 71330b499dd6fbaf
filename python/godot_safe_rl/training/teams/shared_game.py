"""One game process, shared by learners and fixed policies."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.inference import Actor
from godot_safe_rl.specs.game import Game
from godot_safe_rl.specs.step import Array, Obs, Step, select_rows, select_step_rows
from godot_safe_rl.training.teams.lineup import Lineup, Player
from godot_safe_rl.training.teams.matches import Scoreboard, assign_sides, find_matches, read_teams
from godot_safe_rl.training.teams.scheduler import Scheduler
from godot_safe_rl.training.teams.snapshots import Snapshot

_MAX_CACHED_ACTORS = 256
_RANDOM_STREAM = 1
"""Separates this module's generator from that of an audited policy, which has the same seed."""


class _Reset(NamedTuple):
    seed: int | None


class SharedGame:
    """A step is sent once each of `lineup.learners` has requested it. `lineup` controls the other agents.

    :param games: The process's games, by policy name.
    :param home_policies: In self-play, the policies whose teams may be home teams.
    :param seed: The process's launch seed. It decides which sides those teams play on.
    """

    def __init__(
        self,
        games: Mapping[str, Game],
        lineup: Lineup,
        home_policies: Collection[str],
        seed: int,
        scheduler: Scheduler | None = None,
    ) -> None:
        lineup.validate_games(games)
        self.games, self._lineup, self._scheduler = games, lineup, scheduler or Scheduler()
        self.matches = find_matches(read_teams(games)) if lineup.draw_opponent else []
        self.matches = assign_sides(self.matches, home_policies, seed)
        is_home = {name: np.ones(len(game.spec.agents), bool) for name, game in games.items()}
        for agent in (agent for match in self.matches for agent in match.away):
            is_home[agent.policy_name][agent.row] = False
        self.home_rows = {name: np.flatnonzero(flags) for name, flags in is_home.items()}
        """By policy name, the rows that no opponent controls."""
        self._requests: dict[str, _Reset | Array | None] = {}
        self._is_awaiting_response = False
        self._responses: dict[str, Step] = {}
        self._observations: dict[str, Obs] = {}
        self._opponents: list[Snapshot] = []
        self._scoreboard = Scoreboard(self.matches)
        self._seed_actors(seed)

    def count_audited_agents(self, policy_name: str) -> int:
        """Return the number of home agents that `policy_name` would have as the only home policy."""
        matches = assign_sides(self.matches, [policy_name], 0)
        away_count = sum(agent.policy_name == policy_name for match in matches for agent in match.away)
        return len(self.games[policy_name].spec.agents) - away_count

    def submit_request(self, policy_name: str, request: _Reset | Array | None) -> None:
        self._scheduler.raise_if_cancelled()
        self._requests[policy_name] = request
        self._send_if_ready()

    def receive_step(self, policy_name: str) -> Step:
        while policy_name not in self._responses:
            self._scheduler.raise_if_cancelled()
            if self._is_awaiting_response or self._send_if_ready():
                self._receive_steps()
            else:
                self._scheduler.switch_task()
        return self._responses.pop(policy_name)

    def _seed_actors(self, seed: int) -> None:
        self._rng = rng = np.random.default_rng([seed, _RANDOM_STREAM])
        # A policy is not hashable, but its bound method is, by identity.
        self._get_actor: Callable[[Any], Actor] = lru_cache(_MAX_CACHED_ACTORS)(lambda create: create(rng))

    def _send_if_ready(self) -> bool:
        if any(name not in self._requests and len(self.home_rows[name]) for name in self._lineup.learners):
            return False
        resets = {name: request for name, request in self._requests.items() if isinstance(request, _Reset)}
        if resets:
            self._send_reset(resets)
        else:
            for name, game in self.games.items():
                game.send_actions(self._compute_action_rows(name))
        self._is_awaiting_response = True
        return True

    def _send_reset(self, resets: Mapping[str, _Reset]) -> None:
        if stepping_names := self._requests.keys() - resets.keys():
            raise UsageError(
                f"The learner of {min(resets)!r} reset the game while that of {min(stepping_names)!r} was in "
                'an episode. If it is probing for a cost, declare that with add_cost("NAME", 0.0) in _ready.'
            )
        if (seed := next(iter(resets.values())).seed) is not None:
            self._seed_actors(seed)
        draw_opponent = self._lineup.draw_opponent
        self._opponents = [draw_opponent(self._rng) for _ in self.matches] if draw_opponent else []
        self._scoreboard = Scoreboard(self.matches)
        for game in self.games.values():
            game.send_reset(seed)

    def _receive_steps(self) -> None:
        steps = {name: game.receive_step() for name, game in self.games.items()}
        self._observations = {name: step.obs for name, step in steps.items()}
        for name in self._requests:
            rows, step = self.home_rows[name], steps[name]
            self._responses[name] = step if len(rows) == len(step.dones) else select_step_rows(step, rows)
        self._requests, self._is_awaiting_response = {}, False
        if self._lineup.draw_opponent:
            for index, result in self._scoreboard.add_steps(steps):
                self._lineup.record_result(self.matches[index], self._opponents[index], result)
                self._opponents[index] = self._lineup.draw_opponent(self._rng)

    def _compute_action_rows(self, policy_name: str) -> Array | None:
        home_rows, agent_count = self.home_rows[policy_name], len(self.games[policy_name].spec.agents)
        parts = [
            (rows, self._play_rows(policy_name, rows, player))
            for player, rows in self._group_away_rows(policy_name)
        ]
        if policy_name in self._requests:
            request = self._requests[policy_name]
            assert not isinstance(request, _Reset)
            if len(home_rows) == agent_count:
                return request
            if request is None:
                raise UsageError(
                    f"--in-game cannot audit {policy_name!r}: the game runs one network for a policy name, "
                    "and the opposing team needs a snapshot's. Leave out --in-game."
                )
            parts.append((home_rows, request))
        elif len(home_rows):
            partner = self._lineup.partners.get(policy_name)
            parts.append((home_rows, self._play_rows(policy_name, home_rows, partner)))
        action_rows = np.empty((agent_count, parts[0][1].shape[1]), np.float32)
        for rows, values in parts:
            action_rows[rows] = values
        return action_rows

    def _group_away_rows(self, policy_name: str) -> list[tuple[Player | None, Array]]:
        """Return each opposing network with all of its rows, so that it runs once in a step."""
        players, rows = {}, defaultdict(list)
        for match, opponent in zip(self.matches, self._opponents, strict=True):
            for agent in match.away:
                if agent.policy_name == policy_name:
                    players[id(opponent)] = opponent.policies.get(policy_name)
                    rows[id(opponent)].append(agent.row)
        return [(player, np.array(rows[key])) for key, player in players.items()]

    def _play_rows(self, policy_name: str, rows: Array, player: Player | None) -> Array:
        interface = self.games[policy_name].spec.interface
        obs = select_rows(self._observations[policy_name], rows)
        is_allowed = interface.find_allowed_outputs(obs)
        if player is None:
            actions = interface.sample_actions(self._rng, len(rows), is_allowed)
        else:
            actions = self._get_actor(player.create_actor)(obs)
        return interface.to_action_rows(actions, len(rows), is_allowed)


class PolicyView:
    """Implements `Game` for the home agents of one policy of a `SharedGame`."""

    def __init__(self, shared_game: SharedGame, policy_name: str) -> None:
        self._game, self._rows = shared_game.games[policy_name], shared_game.home_rows[policy_name]
        self._shared_game, self._policy_name = shared_game, policy_name
        spec = self._game.spec
        columns: dict[str, list[Any]] = {"agents": spec.agents, "arenas": spec.arenas}
        self.spec = spec.model_copy(
            update={key: [x[row] for row in self._rows] for key, x in columns.items() if x}
        )

    @property
    def cost_names(self) -> list[str]:
        return self._game.cost_names

    def send_reset(self, seed: int | None = None) -> None:
        self._shared_game.submit_request(self._policy_name, _Reset(seed))

    def send_actions(self, rows: Array | None) -> None:
        self._shared_game.submit_request(self._policy_name, rows)

    def receive_step(self) -> Step:
        return self._shared_game.receive_step(self._policy_name)

    def send_message(self, message: dict[str, Any]) -> None:
        self._game.send_message(self._map_indices(message))

    def send_request(self, message: dict[str, Any]) -> Any:
        return self._game.send_request(self._map_indices(message))

    def close(self) -> None:
        self._game.close()

    def _map_indices(self, message: dict[str, Any]) -> dict[str, Any]:
        return message | (
            {"indices": self._rows[message["indices"]].tolist()} if "indices" in message else {}
        )
