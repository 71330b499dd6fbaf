"""The result of an audit, as `evaluate --json` prints it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt

from godot_safe_rl.audit.assumptions import SamplingUnit
from godot_safe_rl.audit.bounds import compute_t_interval
from godot_safe_rl.audit.caps import CapSource
from godot_safe_rl.audit.planning import compute_load
from godot_safe_rl.constraints.budget import Budget, Direction, Unit
from godot_safe_rl.policy.file import ActionMode
from godot_safe_rl.specs.step import Array

Verdict = Literal["within", "over", "undecided"]

_SIMILAR_LOAD_FACTOR = 1.25


class Estimate(BaseModel):
    """A mean for each episode, with its 95% interval."""

    model_config = ConfigDict(allow_inf_nan=False)

    mean: float
    low: float
    high: float

    @staticmethod
    def from_rewards(rewards: Array) -> "Estimate":
        low, high = compute_t_interval(rewards)
        return Estimate(mean=rewards.mean(), low=low, high=high)


class RandomPlay(BaseModel):
    """The result of uniformly random actions."""

    reward: Estimate
    load: float
    """The largest ratio of a cost to its budget."""


class Tail(BaseModel):
    """Statistics of the per-episode cost distribution. Under a lower bound, the worst cost is the lowest."""

    share_with_cost: float
    share_with_cost_high: float
    """The upper bound of that share's 95% interval."""
    share_over_budget: float
    percentile_95: float
    worst_5_percent_mean: float
    worst: float


class CostEstimate(Estimate):
    """In the budget's unit."""

    budget: float
    unit: Unit = Unit.PER_EPISODE
    direction: Direction = Direction.AT_MOST
    verdict: Verdict
    """`over` means that the budget is broken, in either direction."""
    more_episodes: int | None = None
    """If undecided, about how many more would decide. None if no number of episodes is likely to."""
    cap: float
    """The interval assumes that no episode counts for more than this. See `Budget.is_capped_by_length`."""
    cap_is_declared: bool = False
    cap_source: CapSource | None = None
    """None before format 4."""
    cap_training_episodes: NonNegativeInt | None = None
    """The training episodes behind a cap that is neither declared nor derived."""
    exceeded_cap: float | None = None
    """A declared cap that an episode exceeded."""
    sampling_unit: SamplingUnit = "episode"
    has_drift: bool = False
    violation_rate: float
    tail: Tail | None = None
    """None in a run of format 1."""

    @property
    def verdict_label(self) -> str:
        """The verdict for a reader, to whom a cost below its lower bound is `under`."""
        return "under" if self.verdict == "over" and self.direction is Direction.AT_LEAST else self.verdict

    def to_budget(self, name: str) -> Budget:
        return Budget(name, self.budget, self.unit, self.direction)


class Evaluation(BaseModel):
    episodes: int
    """The episodes behind the figures: all that this policy has played on this version of the game."""
    new_episodes: int | None = None
    """Those of them that the latest audit played. None before format 4."""
    seed: NonNegativeInt
    action_mode: ActionMode
    in_game: bool = False
    policy: str | None = None
    """The policy's digest. None in a run of format 1."""
    policy_steps: int | None = None
    """The training step of the policy's weights."""
    game: str | None = None
    """The digest of the game's content. None before format 4."""
    tick_rate: int | None = None
    """The addon refuses to play an exported policy at another rate."""
    alpha: float | None = None
    """This policy's and game's part of the run's 5% probability of a false `within`."""
    reward: Estimate
    random_play: RandomPlay | None = None
    """None unless it was measured on this version of the game."""
    costs: dict[str, CostEstimate]
    obstacles: list[str] = []
    """Properties of the game that rule out `within`, each with its fix."""
    opponents: dict[str, "Evaluation"] = {}
    """In self-play, the audit against each opponent. `costs` then holds each cost's worst."""

    @property
    def is_within_budgets(self) -> bool:
        return all(cost.verdict == "within" for cost in self.costs.values())

    @property
    def verdict(self) -> Verdict:
        is_over = any(cost.verdict == "over" for cost in self.costs.values())
        return "over" if is_over else "within" if self.is_within_budgets else "undecided"

    @property
    def budgets(self) -> list[Budget]:
        return [cost.to_budget(name) for name, cost in self.costs.items()]

    @property
    def load(self) -> float:
        return compute_load({name: cost.mean for name, cost in self.costs.items()}, self.budgets)

    @property
    def is_blocked(self) -> bool:
        """Whether no number of episodes would give `within`, until the game is fixed."""
        return bool(self.obstacles) or any(cost.has_drift for cost in self.costs.values())

    @property
    def is_like_random_play(self) -> bool:
        """Earning no more than random play at a clearly lower cost is still an improvement on it."""
        random = self.random_play
        if random is None or self.reward.low > random.reward.high:
            return False
        return random.load <= _SIMILAR_LOAD_FACTOR * max(1, self.load)
