"""Budget presets: named changes to a run's budgets, from `--preset` and from the SafeSync."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.errors import UsageError, suggest_name

# A comma that no "COST=" follows belongs to the limit, where `Budget.parse` explains it.
_SEPARATOR_PATTERN = re.compile(r",(?=[^,=]*=)")
_SYNTAX_HINT = 'Write "NAME: COST=X, COST=X", such as "bold: lava=35, crash=3".'


def parse_preset_options(options: Iterable[str]) -> dict[str, list[Budget]]:
    """Return the budgets that each "NAME: COST=X, COST=X" option changes, by preset name."""
    presets: dict[str, list[Budget]] = {}
    for option in options:
        name, separator, text = (part.strip() for part in option.partition(":"))
        assignments = [item.rpartition("=") for item in _SEPARATOR_PATTERN.split(text)]
        limits = {cost.strip(): limit.strip() for cost, _, limit in assignments}
        if not separator or "" in limits or any("=" in cost for cost in limits):
            raise UsageError(f"--preset is {option!r}. {_SYNTAX_HINT}")
        if len(limits) < len(assignments):
            raise UsageError(f"--preset is {option!r}, which has two budgets for one cost.")
        if name in presets:
            raise UsageError(f"--preset defines {name!r} twice. Give all of its budgets in one option.")
        presets[name] = _parse_limits(name, limits)
    return presets


def format_preset_option(name: str, budgets: Iterable[Budget]) -> str:
    """The inverse of `parse_preset_options`, for one preset."""
    return f"{name}: " + ", ".join(f"{budget.name}={budget.format_limit()}" for budget in budgets)


def resolve_presets(
    default_budgets: Sequence[Budget], game_presets: Mapping[str, Mapping[str, Any]], options: Iterable[str]
) -> dict[str, list[Budget]]:
    """Return each preset's complete budgets. An option overrides the game's limit for the same cost."""
    defaults = {budget.name: budget for budget in default_budgets}
    game_changes = [(name, _parse_limits(name, limits)) for name, limits in game_presets.items()]
    presets: dict[str, dict[str, Budget]] = {}
    for name, changes in [*game_changes, *parse_preset_options(options).items()]:
        presets[name] = presets.get(name, defaults) | {budget.name: budget for budget in changes}
    for name, budgets in presets.items():
        for budget in budgets.values():
            _validate_change(name, budget, defaults)
    return {name: list(budgets.values()) for name, budgets in presets.items()}


def _parse_limits(name: str, limits: Mapping[str, Any]) -> list[Budget]:
    if not name or not name.isprintable() or name != name.strip():
        raise UsageError(f"A preset's name is {name!r}. Use printable text with no surrounding whitespace.")
    if name == DEFAULT_PRESET:
        raise UsageError(
            f"The preset name {name!r} is reserved for the game's own budgets, which --budget changes."
        )
    try:
        return [Budget.parse(cost, limit) for cost, limit in limits.items()]
    except UsageError as error:
        raise UsageError(f"The preset {name!r} is invalid. {error}") from error


def _validate_change(preset_name: str, budget: Budget, defaults: Mapping[str, Budget]) -> None:
    """The presets share one critic output for each cost, so only a budget's limit may differ."""
    prefix = f"The preset {preset_name!r} sets {budget.name!r} to {budget.format_limit()}"
    if (default := defaults.get(budget.name)) is None:
        raise UsageError(
            f"{prefix}, but the run only has budgets for: {', '.join(defaults) or 'none'}."
            f"{suggest_name(budget.name, defaults)} A new cost also needs a default budget, from the "
            "SafeSync or --budget."
        )
    if (budget.unit, budget.direction) != (default.unit, default.direction):
        raise UsageError(
            f"{prefix}, but its default budget is {default.format_limit()}. "
            "A preset must keep the unit and the direction of each budget."
        )
