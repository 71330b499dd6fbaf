"""The package's exceptions and warnings, and helpers that format their messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MALFORMED_DATA_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
"""The exceptions that parsing malformed data can raise."""
_AGENT_LIMIT_PREFIX = "--max_agents="


class SafeRLError(Exception):
    """An expected failure. The command line prints it without a traceback."""

    exit_status: int


class UsageError(SafeRLError, ValueError):
    """A setting, file or argument is invalid."""

    exit_status = 2


class SeveralPoliciesError(UsageError):
    """The game's agents have several policy names, and none was selected."""


class AgentLimitError(UsageError):
    """A game spawned more agents than it has rows for. `game_argument` relaunches it with enough."""

    def __init__(self, message: str, max_agents: int | None = None) -> None:
        super().__init__(message)
        self.game_argument = f"{_AGENT_LIMIT_PREFIX}{max_agents}" if max_agents else ""

    def update_arguments(self, game_arguments: Sequence[str]) -> tuple[str, ...]:
        """Return `game_arguments` with the higher limit. Raises this error if that cannot help."""
        if self.game_argument in ("", *game_arguments):
            raise self
        return (*remove_agent_limit(game_arguments), self.game_argument)


class UnverifiedBudgetError(SafeRLError):
    """An audit did not verify a budget."""

    exit_status = 1


class GameError(SafeRLError, RuntimeError):
    """The game failed, or sent invalid data."""

    exit_status = 3


class GameClosedError(GameError):
    """The game closed the connection."""


class TrainingWarning(UserWarning):
    """A training diagnostic fired. The message gives the symptom and a remedy."""


def remove_agent_limit(game_arguments: Iterable[str]) -> tuple[str, ...]:
    """The limit only reserves rows for spawned agents, so it is no part of the game that is audited."""
    return tuple(argument for argument in game_arguments if not argument.startswith(_AGENT_LIMIT_PREFIX))


def format_validation_error(error: "ValidationError") -> str:
    """Return the first problem in `error`, prefixed with the path of its field."""
    problem = error.errors()[0]
    field_path = ".".join(map(str, problem["loc"]))
    return f"{field_path}: {problem['msg']}" if field_path else problem["msg"]


def suggest_name(unknown_name: str, known_names: Iterable[str]) -> str:
    """Return a "Did you mean" sentence with the closest of `known_names`, or "" if none is similar."""
    names_by_casefold = {name.casefold(): name for name in known_names}
    matches = get_close_matches(unknown_name.casefold(), names_by_casefold, n=1)
    return f" Did you mean {names_by_casefold[matches[0]]!r}?" if matches else ""
