"""Budgets and caps that are named POLICY/COST, and so apply to one of a game's policies."""

from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

_Value = TypeVar("_Value")


def select_policy_entries(
    entries: Mapping[str, _Value], policy_name: str, policy_names: Collection[str]
) -> dict[str, _Value]:
    """Return the `entries` that apply to `policy_name`, by cost name. POLICY/COST overrides COST."""
    return {cost_name: entries[key] for key, cost_name in _select_keys(entries, policy_name, policy_names)}


def select_policy_options(
    options: Iterable[str], policy_name: str, policy_names: Collection[str]
) -> tuple[str, ...]:
    """Return the `[POLICY/][COST=]X` options that apply to `policy_name`, without their prefix."""
    return tuple(option for _, option in _select_keys(options, policy_name, policy_names))


def _select_keys(
    keys: Iterable[str], policy_name: str, policy_names: Collection[str]
) -> list[tuple[str, str]]:
    """Pair each applicable key with its text after the prefix. The policy's own keys come last."""
    shared, own = [], []
    for key in keys:
        # A name may contain a slash itself, so the longest match decides.
        owner = max((name for name in policy_names if key.startswith(f"{name}/")), key=len, default=None)
        if owner is None:
            shared.append((key, key))
        elif owner == policy_name:
            own.append((key, key.removeprefix(f"{owner}/")))
    return shared + own
