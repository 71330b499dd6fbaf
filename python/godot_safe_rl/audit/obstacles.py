"""Finds the properties of a game that make an audit measure something other than the shipped game."""

from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.audit.wall_clock import find_wall_clock_dependence
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.policy.file import Policy


def find_obstacles(
    target: AuditTarget, games: GameGroup, policy: Policy, seed: int, *, is_first_launch: bool
) -> list[str]:
    """Return each obstacle's cause and fix. `games` have just played the audit's episodes."""
    obstacles = [
        _find_plugin_sync(games),
        _find_release_build(games),
        find_wall_clock_dependence(target, policy, seed) if is_first_launch else None,
    ]
    return [obstacle for obstacle in obstacles if obstacle]


def _find_plugin_sync(games: GameGroup) -> str | None:
    if not games.spec.is_plugin:
        return None
    return (
        "The godot-rl plugin's Sync node reports one tick of each step and no resets, so the audit cannot "
        "count episodes or their costs exactly. Run `godot-safe-rl evaluate RUN --game PATH` with the path "
        "of the project or its pack, or replace the Sync node with a SafeSync."
    )


def _find_release_build(games: GameGroup) -> str | None:
    if games.spec.debug:
        return None
    return (
        "The game is a release build, which reports no script errors, so a cost whose code fails counts "
        "as 0. Run `godot-safe-rl evaluate RUN --game PATH` with the path of the project or a debug export."
    )
