"""Finds a game's opposing teams, and the result of each match between them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.game import Game
from godot_safe_rl.specs.step import Array, Step

_ADVICE = (
    "Put the agents of each match under a node of their own, and declare `var team` in each controller's "
    "script, with one value for each side."
)
_SPAWNING_ERROR = (
    "--self-play needs fixed teams, but the game spawns or frees agents. Keep each agent in the scene, and "
    "restore it in reset()."
)


class Agent(NamedTuple):
    policy_name: str
    row: int
    """Its index among the agents of its policy."""
    path: str


Team = tuple[Agent, ...]


class Match(NamedTuple):
    home: Team
    """The team that is trained or audited."""
    away: Team
    """The team that an opponent plays."""


def read_teams(games: Mapping[str, Game]) -> dict[Agent, str]:
    """Return each agent's team: its controller's `team` property. An agent without one is on no team.

    If no controller has one, each policy name is a team. With one policy name, each agent is.
    """
    agents = [
        Agent(name, row, path) for name, game in games.items() for row, path in enumerate(game.spec.agents)
    ]
    if not all(agent.path for agent in agents):
        raise UsageError(_SPAWNING_ERROR)
    teams = {}
    for agent in agents:
        request = {"type": "agents", "member": "team", "indices": [agent.row]}
        if values := games[agent.policy_name].send_request(request):
            teams[agent] = str(values[0])
    return teams or {agent: agent.policy_name if len(games) > 1 else agent.path for agent in agents}


def find_matches(teams: Mapping[Agent, str]) -> list[Match]:
    """Group the agents by their nearest ancestor node that contains more than one team."""
    teams_by_node = defaultdict(set)
    for agent, team in teams.items():
        for node in PurePosixPath(agent.path).parents:
            teams_by_node[node].add(team)
    members: defaultdict[PurePosixPath, defaultdict[str, list[Agent]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for agent, team in teams.items():
        nodes = (node for node in PurePosixPath(agent.path).parents if len(teams_by_node[node]) > 1)
        if (match_node := next(nodes, None)) is None:
            raise UsageError(f"--self-play needs two teams, but {agent.path} has no opponent. {_ADVICE}")
        members[match_node][team].append(agent)
    for node, sides in members.items():
        if len(sides) != 2:
            raise UsageError(
                f"--self-play needs two teams in each match, but the match under {node} has {len(sides)}: "
                f"{', '.join(list(sides)[:4])}{', …' * (len(sides) > 4)}. {_ADVICE}"
            )
    return [Match(*(tuple(sides[team]) for team in sorted(sides))) for sides in members.values()]


def assign_sides(matches: Sequence[Match], policy_names: Collection[str], seed: int) -> list[Match]:
    """Make a team with one of `policy_names` the home team. If both have one, alternate between matches."""
    assigned = []
    for index, match in enumerate(matches, start=seed):
        orders = [match, Match(match.away, match.home)]
        eligible = [order for order in orders if any(a.policy_name in policy_names for a in order.home)]
        assigned.append(eligible[index % len(eligible)] if eligible else match)
    return assigned


class Scoreboard:
    """A match ends once each of its agents has ended an episode. The higher mean score wins.

    An agent's score is the `score` in its last step's info, or else its episode's reward.
    """

    def __init__(self, matches: Sequence[Match]) -> None:
        self._matches = matches
        self._agents = {
            (agent.policy_name, agent.row): (index, agent)
            for index, match in enumerate(matches)
            for agent in match.home + match.away
        }
        self._episode_rewards: dict[str, Array] = {}
        self._scores: list[dict[Agent, float]] = [{} for _ in matches]

    def add_steps(self, steps: Mapping[str, Step]) -> Iterator[tuple[int, float]]:
        """Yield each ended match's index and its home team's result: 1 for a win, 0.5 for a draw, or 0."""
        for name, step in steps.items():
            if (step.agent_ids != np.arange(len(step.dones))).any():
                raise UsageError(_SPAWNING_ERROR)
            rewards = self._episode_rewards[name] = self._episode_rewards.get(name, 0) + step.rewards
            for row in np.flatnonzero(step.dones).tolist():
                score, rewards[row] = step.extras.get(row, {}).get("score", float(rewards[row])), 0
                if entry := self._agents.get((name, row)):
                    yield from self._add_score(*entry, score)

    def _add_score(self, index: int, agent: Agent, score: object) -> Iterator[tuple[int, float]]:
        if not isinstance(score, int | float):
            raise UsageError(f'get_info() of {agent.path} has "score": {score!r:.60}. It must be a number.')
        match, scores = self._matches[index], self._scores[index]
        scores[agent] = score
        if len(scores) == len(match.home) + len(match.away):
            home, away = (sum(scores[agent] for agent in team) / len(team) for team in match)
            scores.clear()
            yield index, 0.5 if np.isclose(home, away) else float(home > away)
