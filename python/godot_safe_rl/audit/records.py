"""What a run stores about one launch of an audit."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, model_validator

from godot_safe_rl.audit.caps import ChargeLimit, EpisodeMaxima
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.evaluation import Evaluation, RandomPlay
from godot_safe_rl.audit.game_key import GameKey
from godot_safe_rl.constraints.budget import TOTAL, Budget, Limit
from godot_safe_rl.specs.limits import MAX_AGENTS

QUANTILES = np.linspace(0, 1, 201)

_Count = Annotated[int, Field(ge=0, lt=2**40)]


class _FiniteModel(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class CostDetail(_FiniteModel):
    quantiles: Annotated[list[float], Field(min_length=len(QUANTILES), max_length=len(QUANTILES))]
    """Of the episodes' costs."""
    worst_episode: NonNegativeInt
    """Its index among its agent's episodes × the agent count + its agent's index."""
    is_lower_bound: bool = False
    """Whether the audit had a lower bound on the cost, which makes the lowest total the worst."""
    places: list[Annotated[list[float], Field(min_length=2, max_length=3)]]
    """A sample of the arena-relative positions at which agents incurred the cost."""

    @property
    def worst_cost(self) -> float:
        return self.quantiles[0 if self.is_lower_bound else -1]


class StoredEpisodes(_FiniteModel):
    """`Episodes`, as JSON data."""

    rewards: Annotated[list[float], Field(min_length=2)]
    lengths: list[Annotated[_Count, Field(gt=0)]]
    truncated: list[bool]
    costs: dict[str, list[float]]
    violations: dict[str, list[_Count]]
    agents: list[_Count]
    indices: list[_Count]
    launches: list[_Count]

    @model_validator(mode="after")
    def _validate_lengths(self) -> "StoredEpisodes":
        columns = [x for _, v in self for x in (v.values() if isinstance(v, dict) else [v])]
        if any(len(column) != len(self.rewards) for column in columns):
            raise ValueError(f"every list must have {len(self.rewards)} entries, like rewards")
        return self

    @classmethod
    def from_episodes(cls, episodes: Episodes) -> "StoredEpisodes":
        return cls(**_convert_columns(vars(episodes), np.ndarray.tolist))

    def to_episodes(self) -> Episodes:
        return Episodes(**_convert_columns(dict(self), np.array))


class Sample(_FiniteModel):
    """The episodes of one launch, and what else a verdict on them needs."""

    game: GameKey
    is_run_game: bool
    """False if `--game` named another."""
    episodes: StoredEpisodes
    requested_episodes: int | None
    """None for a sequential audit."""
    declared_caps: EpisodeMaxima
    derived_caps: EpisodeMaxima = EpisodeMaxima()
    charges: dict[str, ChargeLimit] | None = None
    """None in an older audit."""
    observed_maxima: EpisodeMaxima
    """They include the episodes that were cut off when the audit stopped."""
    game_budgets: dict[str, Limit]
    """Those that the game itself set."""
    obstacles: list[str]
    parameters: dict[NonNegativeInt, dict[str, float]] = {}
    """By episode index, the values that it drew for the run's `--parameter` options."""

    @property
    def requires_support(self) -> bool:
        """False if the user chose the episode count, or if the audit stopped by an older rule."""
        return self.requested_episodes is None and self.charges is not None


class Audit(BaseModel):
    format: Literal[2, 4] = 4
    evaluation: Evaluation
    """The result when this launch ended. Its seed replays the launch."""
    shares: Annotated[list[Annotated[int, Field(gt=0, le=MAX_AGENTS)]], Field(min_length=1, max_length=1024)]
    """The agent count of each game process."""
    details: dict[str, CostDetail]
    sample: Sample | None = None
    """None before format 4."""


class Observation(_FiniteModel):
    """What training and selection saw on one version of the game."""

    training_maxima: EpisodeMaxima = EpisodeMaxima()
    training_episodes: NonNegativeInt = 0
    selection_maxima: EpisodeMaxima = EpisodeMaxima()
    episode_length: Annotated[float, Field(gt=0)] | None = None
    """The mean step count at the end of training."""
    random_play: RandomPlay | None = None

    def merge(self, later: "Observation") -> "Observation":
        return Observation(
            training_maxima=EpisodeMaxima.merge([self.training_maxima, later.training_maxima]),
            training_episodes=max(self.training_episodes, later.training_episodes),
            selection_maxima=EpisodeMaxima.merge([self.selection_maxima, later.selection_maxima]),
            episode_length=later.episode_length or self.episode_length,
            random_play=later.random_play or self.random_play,
        )


def compute_details(
    episodes: Episodes, agent_count: int, locations: Mapping[str, list[Any]], budgets: Iterable[Budget] = ()
) -> dict[str, CostDetail]:
    lower_names = {budget.name for budget in budgets if budget.is_lower_bound}
    locations = {TOTAL: [point for points in locations.values() for point in points], **locations}
    encoded_indices = episodes.indices * agent_count + episodes.agents
    return {
        name: CostDetail(
            quantiles=np.quantile(costs, QUANTILES, method="nearest").tolist(),
            worst_episode=int(encoded_indices[costs.argmin() if name in lower_names else costs.argmax()]),
            is_lower_bound=name in lower_names,
            places=[[round(x, 3) for x in point] for point in locations.get(name, [])],
        )
        for name, costs in episodes.costs.items()
    }


def _convert_columns(columns: Mapping[str, Any], convert: Any) -> dict[str, Any]:
    return {
        key: _convert_columns(value, convert) if isinstance(value, dict) else convert(value)
        for key, value in columns.items()
    }
