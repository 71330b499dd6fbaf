"""Budgets: upper or lower limits on a cost, in one of three units."""

import math
import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeAlias

import numpy as np

from godot_safe_rl.defaults import AUDIT_EPISODES
from godot_safe_rl.errors import UsageError, suggest_name
from godot_safe_rl.specs.limits import MAX_MAGNITUDE
from godot_safe_rl.specs.step import Array

TOTAL = "cost"
"""The name of the sum of all costs, as in `info["cost"]`, unless a cost has that name itself."""

Limit: TypeAlias = float | str
"""A mean cost for each episode, or a share such as "5% of steps" or "1% of episodes".

The prefix "at least" makes it a lower bound. "at most" is the default.
"""
Threshold: TypeAlias = Limit | Mapping[str, Limit]

_DIRECTION_PATTERN = re.compile(r"\s*at\s+(least|most)\s(.*)", re.IGNORECASE | re.DOTALL)
_SHARE_PATTERN = re.compile(r"([^%]*)%\s*(?:of\s*)?(?:(step|episode)s?\s*)?", re.IGNORECASE)
# With this many expected violations at the limit, an audit can distinguish the limit from half of it.
_VIOLATIONS_TO_DECIDE = 50
_MAX_AUDIT_EPISODES = 100_000


class Unit(str, Enum):
    PER_EPISODE = "per_episode"
    SHARE_OF_STEPS = "share_of_steps"
    SHARE_OF_EPISODES = "share_of_episodes"


class Direction(str, Enum):
    AT_MOST = "at_most"
    AT_LEAST = "at_least"


@dataclass(frozen=True)
class Budget:
    """A `limit` on the cost `name`: on its mean episode total, or on the share (0 to 1) with any of it.

    Every budget has an equivalent upper bound, `reflect_amount(amount) <= upper_limit`. Training works on
    that form, so its estimates, set points and λ have one sign in both directions.
    """

    name: str
    limit: float
    unit: Unit = Unit.PER_EPISODE
    direction: Direction = Direction.AT_MOST

    @classmethod
    def parse(cls, name: str, value: Any) -> "Budget":
        error_prefix = f"The budget for {name!r} is {value!r}."
        direction = Direction.AT_MOST
        if isinstance(value, str) and (prefix := _DIRECTION_PATTERN.fullmatch(value)):
            direction, value = Direction(f"at_{prefix[1].casefold()}"), prefix[2]
        share = _SHARE_PATTERN.fullmatch(value) if isinstance(value, str) else None
        try:
            number = math.nan if isinstance(value, bool) else float(share[1] if share else value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if isinstance(value, str) and re.search(r"\d,\d", value):
            raise UsageError(
                f"{error_prefix} A comma could mean two things: write 0.5 with a point, and 1000 bare."
            )
        if not 0 <= number < math.inf:
            raise UsageError(
                f"{error_prefix} Give a mean for each episode, 0 or more, such as 5 or 0.5, "
                'or a share, such as "5% of steps" or "1% of episodes". '
                'For a lower bound, write "at least 5".'
            )
        if number > MAX_MAGNITUDE:
            raise UsageError(f"{error_prefix} The largest budget is {MAX_MAGNITUDE:g}. Use a larger unit.")
        if not share:
            return cls(str(name), number, direction=direction)
        if not share[2]:
            raise UsageError(
                f'{error_prefix} Say of what: "{number:g}% of steps" or "{number:g}% of episodes".'
            )
        if number > 100:
            raise UsageError(f"{error_prefix} A share is at most 100%.")
        unit = Unit(f"share_of_{share[2].casefold()}s")
        return cls(str(name), _round_decimal(number / 100), unit, direction)

    @classmethod
    def from_status(cls, name: str, status: Mapping[str, Any]) -> "Budget":
        """Invert `to_status`."""
        return cls(name, status["budget"], Unit(status["unit"]), Direction(status["direction"]))

    @property
    def is_lower_bound(self) -> bool:
        return self.direction is Direction.AT_LEAST

    @property
    def sign(self) -> int:
        """The factor that makes more of the cost worse: 1 for an upper bound, and -1 for a lower bound."""
        return -1 if self.is_lower_bound else 1

    @property
    def is_capped_by_length(self) -> bool:
        """Whether the most that one episode can count against this budget is its number of steps."""
        return self.is_lower_bound and self.unit is Unit.SHARE_OF_STEPS

    @property
    def upper_limit(self) -> float:
        """The limit of the equivalent upper bound. It is 0 for a budget that allows no violation."""
        return _round_decimal(self.reflect_amount(self.limit)) if self.is_lower_bound else self.limit

    def reflect_amount(self, amount: float) -> float:
        """Convert between the cost and its equivalent under an upper bound. It is its own inverse.

        Under a lower bound, `amount` is reflected about the limit, which keeps its relative error, and is
        negative above twice the limit. A share with a limit above 50% becomes its complement instead.
        """
        if not self.is_lower_bound:
            return amount
        return min(2 * self.limit, math.inf if self.unit is Unit.PER_EPISODE else 1) - amount

    def compute_load(self, amount: float) -> float:
        """Return the used fraction of the budget. It is above 1 exactly if `amount` breaks the limit."""
        used = max(0.0, self.reflect_amount(amount))
        return used / self.upper_limit if self.upper_limit else (used > 0) + used

    def implies(self, other: "Budget") -> bool:
        """Whether every policy that is within this budget is also within `other`."""
        is_comparable = (self.name, self.unit, self.direction) == (other.name, other.unit, other.direction)
        return is_comparable and self.sign * self.limit <= self.sign * other.limit

    def format_limit(self) -> str:
        """Format the budget in the syntax of `parse`."""
        return ("at least " if self.is_lower_bound else "") + self.format_amount(self.limit)

    def format_comparison(self, amount: float | None) -> str:
        """Format a measured `amount` beside the budget: "3 of 5", or "3, budget at least 5"."""
        separator = ", budget" if self.is_lower_bound else " of"
        return f"{format_number(amount, self.unit)}{separator} {self.format_limit()}"

    def format_amount(self, amount: float) -> str:
        """Format `amount` with this budget's unit."""
        if self.unit is Unit.PER_EPISODE:
            return f"{amount:.12g}"
        return f"{100 * amount:.12g}% of {self.unit.value.removeprefix('share_of_')}"

    def to_status(self) -> dict[str, Any]:
        """Return the budget in the form of SafeSync's `trainer_status`."""
        return {"budget": self.limit, "unit": self.unit.value, "direction": self.direction.value}


def _round_decimal(value: float) -> float:
    """Remove the binary rounding error of arithmetic on a decimal that the user wrote."""
    return float(f"{value:.12g}")


def format_number(value: float | None, unit: Unit = Unit.PER_EPISODE) -> str:
    """Format `value` to about three significant digits. None gives an ellipsis."""
    if value is None:
        return "…"
    if unit is not Unit.PER_EPISODE:
        return f"{100 * value:.3g}%"
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"


def parse_threshold(threshold: Threshold) -> list[Budget]:
    """Parse a mapping of names to limits, or one limit on the total."""
    limits = threshold if isinstance(threshold, Mapping) else {TOTAL: threshold}
    return [Budget.parse(name, limit) for name, limit in limits.items()]


def to_threshold(budgets: Iterable[Budget]) -> dict[str, Limit]:
    return {b.name: b.limit if b == Budget(b.name, b.limit) else b.format_limit() for b in budgets}


def compute_audit_episode_count(budgets: Iterable[Budget]) -> int:
    """Return an audit's default episode count, which grows for a small share of episodes."""
    shares = [b.upper_limit for b in budgets if b.unit is Unit.SHARE_OF_EPISODES and b.upper_limit]
    required_count = min(_VIOLATIONS_TO_DECIDE / min(shares, default=1), _MAX_AUDIT_EPISODES)
    return max(AUDIT_EPISODES, round(required_count))


def override_budgets(
    budgets: Sequence[Budget], options: Iterable[str], cost_names: Iterable[str]
) -> list[Budget]:
    """Return `budgets` updated by options of the form `NAME=X`, or `X` where there is only one cost."""
    merged = {budget.name: budget for budget in budgets}
    names = list(dict.fromkeys([*merged, *cost_names])) or [TOTAL]
    for option in options:
        name, separator, value = (part.strip() for part in option.rpartition("="))
        if not separator:
            if len(names) > 1:
                raise UsageError(
                    f"This game has several costs ({', '.join(names)}). "
                    f"Name one, as in --budget {shlex.quote(f'{names[0]}={value}')}."
                )
            name = names[0]
        merged[name] = Budget.parse(name, value)
    return list(merged.values())


def parse_caps(options: Iterable[str], budgets: Sequence[Budget]) -> dict[str, float]:
    """Parse each episode cost's upper bound from options of the form `[NAME=]X`."""
    names = [budget.name for budget in budgets]
    caps = {}
    for option in options:
        name, separator, value = (part.strip() for part in option.rpartition("="))
        name = name if separator or len(names) != 1 else names[0]
        if name not in names:
            listed_names = ", ".join(names) or "none"
            raise UsageError(
                f"--cap {option} must name a budgeted cost: {listed_names}.{suggest_name(name, names)}"
            )
        with suppress(ValueError):
            caps[name] = float(value)
        if not budgets[names.index(name)].limit < caps.get(name, math.nan) < math.inf:
            raise UsageError(f"The cap on {name!r} is {value!r}. Give a number above its budget.")
    return caps


def find_missing_costs(names: Iterable[str], sent_names: Collection[str]) -> list[str]:
    """Return the `names` that are neither among `sent_names` nor their total."""
    return [name for name in names if name not in sent_names and not (name == TOTAL and sent_names)]


def format_missing_cost(name: str, sent_names: Collection[str]) -> str:
    if not sent_names:
        return f"There is a budget for {name!r}, but the game sends no cost at all."
    suggestion = suggest_name(name, sent_names)
    return f"There is a budget for {name!r}, but the game only sends: {', '.join(sent_names)}.{suggestion}"


def select_costs(costs: Mapping[str, Array], names: Sequence[str], agent_count: int) -> Array:
    """Return a row for each agent and a column for each name. A missing cost is an error, never a zero."""
    if missing := find_missing_costs(names, costs):
        raise UsageError(format_missing_cost(missing[0], costs))
    selected = np.empty((agent_count, len(names)))
    for column, name in enumerate(names):
        selected[:, column] = costs[name] if name in costs else sum(costs.values())
    return selected
