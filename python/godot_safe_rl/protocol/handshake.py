"""The messages that open a connection, and their conversion to a `GameSpec`."""

import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from godot_safe_rl.errors import (
    GameError,
    SeveralPoliciesError,
    UsageError,
    format_validation_error,
    suggest_name,
)
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.specs.game import GameSpec
from godot_safe_rl.specs.policy_budgets import select_policy_entries
from godot_safe_rl.version import VERSION

PROTOCOL_VERSION = 2


class HandshakeOptions(NamedTuple):
    """The settings that the trainer requests from a game."""

    packed: bool = True
    speed: float | None = None
    policy_name: str | None = None
    """Selects the agents to train, if the game has several policy names."""
    all_policies: bool | None = None
    """Without `policy_name`, controls the agents of every policy. See `get_policy_games`."""


def perform_handshake(connection: GameConnection, options: HandshakeOptions) -> dict[str, Any]:
    """Send `options`, and return the game's `env_info` message."""
    connection.send({"type": "handshake", "major_version": "0", "minor_version": "7"})
    requested = {name: value for name, value in options._asdict().items() if value is not None}
    connection.send({"type": "env_info", "safe_rl": requested})
    if (env_info := connection.receive()).get("type") == "hello":
        env_info = connection.receive()
    if "policies" in env_info:
        select_policy_name(env_info["policies"], options.policy_name)
    return env_info


def parse_game_spec(env_info: dict[str, Any]) -> GameSpec:
    """Validate a SafeSync's `env_info` message and its protocol version."""
    extension = env_info.get("safe_rl")
    if not isinstance(extension, dict):
        raise GameError(f"The game's env_info is invalid: safe_rl is {extension!r:.60}, not an object.")
    addon_version = extension.get("version", "an earlier one")
    mismatch = (
        f"godot-safe-rl is version {VERSION}, and the game's addon is {addon_version}. "
        "Run `godot-safe-rl init` on its project, or install the matching package."
    )
    if (protocol := extension.get("protocol")) != PROTOCOL_VERSION:
        raise UsageError(f"The game uses protocol {protocol}, not {PROTOCOL_VERSION}. {mismatch}")
    if addon_version != VERSION:
        warnings.warn(mismatch, stacklevel=2)
    fields = {"action_repeat": None, **extension, "is_safe_sync": True}
    spec = build_game_spec(env_info.get("observation_space"), env_info.get("action_space"), **fields)
    return _select_policy_budgets(spec)


def build_game_spec(observations: Any, actions: Any, /, **fields: Any) -> GameSpec:
    """Build a spec from spaces in godot-rl's format. `fields` holds `action_repeat` and `GameSpec`'s."""
    interface = {
        "observations": _list_space_entries(observations),
        "actions": _list_space_entries(actions),
        "action_repeat": fields["action_repeat"],
    }
    try:
        return GameSpec.model_validate({**fields, "interface": interface})
    except ValidationError as error:
        raise GameError(f"The game's env_info is invalid: {format_validation_error(error)}") from error


def select_policy_name(agent_counts: Mapping[str, int], requested: str | None) -> str:
    """Return the policy name to train, given the number of agents that have each name."""
    if requested is None and len(agent_counts) == 1:
        return next(iter(agent_counts))
    if requested is None or requested not in agent_counts:
        available = ", ".join(f"{name!r} ({count})" for name, count in agent_counts.items())
        problem = f"No agent has the policy {requested!r}"
        if requested is None:
            problem = "One policy is trained at a time"
        suggestion = suggest_name(requested or "", map(str, agent_counts))
        raise (SeveralPoliciesError if requested is None else UsageError)(
            f"{problem}. The agents' policy names are {available}. Pick one with --policy-name.{suggestion}"
        )
    return requested


def _select_policy_budgets(spec: GameSpec) -> GameSpec:
    def select_entries(budgets: dict[str, Any]) -> dict[str, Any]:
        return select_policy_entries(budgets, spec.policy_name, spec.policy_names)

    presets = {name: select_entries(budgets) for name, budgets in spec.budget_presets.items()}
    return spec.model_copy(update={"budgets": select_entries(spec.budgets), "budget_presets": presets})


def _list_space_entries(space: Any) -> Any:
    if not isinstance(space, dict):
        return space
    return [_parse_space_entry(name, entry) for name, entry in space.items()]


def _parse_space_entry(name: str, entry: Any) -> Any:
    if not isinstance(entry, dict):
        return entry
    # As in godot-rl, a discrete action of size 1 is a button: 0 or 1.
    is_button = entry.get("action_type") == "discrete" and entry.get("size") == 1
    return {**entry, "name": name} | ({"size": 2, "is_button": True} if is_button else {})
