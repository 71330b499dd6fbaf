"""Self-play's opponents: earlier versions of a run's policies, each with an Elo rating."""

from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage import files
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.training.teams.matches import Match

INITIAL_RATING = 1200.0
_RATING_SCALE = 400
"""A lead of this many points means odds of 10 to 1."""
_RATING_GAIN = 4
_LATEST_PROBABILITY = 0.5
_SNAPSHOT_COUNT = 20
_WIN_RATE_MATCHES = 200


class Snapshot(BaseModel):
    """Every policy of a run at one time, by policy name."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[5] = 5
    policies: dict[str, Policy]
    ratings: dict[str, float] = {}
    """Empty for the current policies."""


def list_snapshot_paths(run_directory: RunDirectory) -> list[Path]:
    """Oldest first."""
    return sorted(run_directory.path.glob("snapshots/*.json"))


def load_snapshot(path: Path) -> Snapshot:
    return files.read_json(path, Snapshot)


def compute_expected_result(rating: float, opponent_rating: float) -> float:
    return float(1 / (1 + 10 ** ((opponent_rating - rating) / _RATING_SCALE)))


class SnapshotPool:
    """Half of the matches are against the current policies, and the others against any snapshot.

    A snapshot keeps the rating that it was saved with, so the current rating rises only by beating them.
    """

    def __init__(self, run_directory: RunDirectory) -> None:
        self._directory = run_directory.path / "snapshots"
        self._snapshots = [load_snapshot(path) for path in list_snapshot_paths(run_directory)]
        self._ratings = dict(self._snapshots[-1].ratings) if self._snapshots else {}
        self._results: dict[str, deque[float]] = {}
        self._latest = Snapshot(policies={})
        self._required_opponents: list[Snapshot] = []

    def restrict_opponents(self, opponents: Iterable[Snapshot]) -> None:
        """From now on, draw only `opponents` and those of earlier calls, and save no more snapshots.

        λ holds the mean cost over all matches, which can hide one opponent's excess among the others.
        """
        self._required_opponents += opponents

    def update_policies(self, policies: Mapping[str, Policy], total_steps: Mapping[str, int]) -> None:
        """Save a snapshot whenever a policy has trained for a further 1/20 of its `total_steps`."""
        self._latest = Snapshot(policies=dict(policies))
        if self._required_opponents:
            return
        if not self._snapshots or any(
            policies[name].steps - self._snapshots[-1].policies[name].steps >= total / _SNAPSHOT_COUNT
            for name, total in total_steps.items()
        ):
            ratings = {name: self._get_rating(name) for name in policies}
            snapshot = Snapshot(policies=dict(policies), ratings=ratings)
            path = self._directory / f"{len(self._snapshots):05}.json"
            files.write_atomically(path, snapshot.model_dump_json().encode())
            self._snapshots.append(snapshot)

    def draw_opponent(self, rng: np.random.Generator) -> Snapshot:
        if self._required_opponents:
            opponent = self._required_opponents[rng.integers(len(self._required_opponents))]
            return opponent if opponent.ratings else self._latest
        if rng.random() < _LATEST_PROBABILITY:
            return self._latest
        return self._snapshots[rng.integers(len(self._snapshots))]

    def record_result(self, match: Match, opponent: Snapshot, result: float) -> None:
        """The current policies are unrated as opponents, and a restricted pool would bias the rating."""
        if not opponent.ratings or self._required_opponents:
            return
        rating = fmean(self._get_rating(agent.policy_name) for agent in match.home)
        opponent_rating = fmean(opponent.ratings[agent.policy_name] for agent in match.away)
        change = _RATING_GAIN * (result - compute_expected_result(rating, opponent_rating))
        for name in {agent.policy_name for agent in match.home}:
            self._ratings[name] = self._get_rating(name) + change
            self._results.setdefault(name, deque(maxlen=_WIN_RATE_MATCHES)).append(result)

    def get_scalars(self, policy_name: str) -> dict[str, float]:
        """Return the values to log, by TensorBoard tag."""
        scalars = {"self_play/rating": self._get_rating(policy_name)}
        if results := self._results.get(policy_name):
            scalars["self_play/win_rate"] = sum(results) / len(results)
        return scalars

    def _get_rating(self, policy_name: str) -> float:
        return self._ratings.get(policy_name, INITIAL_RATING)
