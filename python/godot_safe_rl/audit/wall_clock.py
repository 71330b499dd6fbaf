"""Detects a game that depends on real time. An audit runs far faster, so it would measure another game."""

import math
import re
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from godot_safe_rl.audit.assumptions import differs_by_group
from godot_safe_rl.audit.game_key import list_own_files
from godot_safe_rl.audit.target import AuditTarget, create_audit_actor
from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.engine.project import find_project_directory
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.step import Array

_CLOCK_CALL = re.compile(
    rb"^[^#\n]*?\b(Time\.get_?(?:ticks_?[mu]sec|(?:unix_?time|(?:date)?time_?\w*?)_?from_?system)"
    rb"|DateTime\.(?:Utc)?Now|Stopwatch|Environment\.TickCount)",
    re.IGNORECASE | re.MULTILINE,
)
_PROBE_SECONDS = (1, 8)
_PROBE_AGENTS = 32
_DEFAULT_ACTION_REPEAT = 8
_DEFAULT_TICK_RATE = 60


def find_clock_calls(project: Path) -> list[str]:
    """Return the location and the text of each script's first call to a real-time clock."""
    calls = []
    for path in list_own_files(project):
        name = path.relative_to(project)
        if path.suffix in (".gd", ".cs", ".tscn"):
            source = path.read_bytes()
            if match := _CLOCK_CALL.search(source):
                line = source.count(b"\n", 0, match.end()) + 1
                calls.append(f"{match[1].decode()} at res://{name.as_posix()}:{line}")
    return calls


def find_wall_clock_dependence(target: AuditTarget, policy: Policy, seed: int) -> str | None:
    """Play the same seed at full speed and in real time, if the game may read a clock, and compare."""
    if target.path is None:
        return None
    project = find_project_directory(target.path)
    calls = find_clock_calls(project) if project else []
    if project and not calls:
        return None
    fast, step_count = _play_probe(target, policy, seed)
    paced, _ = _play_probe(target, policy, seed, step_count, is_paced=True)
    if np.array_equal(fast, paced):
        return None
    is_repeatable = np.array_equal(fast, _play_probe(target, policy, seed, step_count)[0])
    labels = np.repeat([0, 1], len(fast))
    if not is_repeatable and not any(differs_by_group(x, labels) for x in np.vstack([fast, paced]).T):
        return None
    suspects = f" It calls {', '.join(calls[:3])}." if calls else ""
    return (
        "The game depends on the wall clock: it plays differently in real time than at the audit's speed."
        f"{suspects} Measure time by adding up `delta` in _physics_process, or with a Timer."
    )


def _play_probe(
    target: AuditTarget, policy: Policy, seed: int, step_count: int | None = None, *, is_paced: bool = False
) -> tuple[Array, int]:
    """Return each agent's total reward and total cost as a row, and the number of steps played.

    Without `step_count`, it plays until every agent has finished an episode, within `_PROBE_SECONDS`.
    """
    with target.open_games(min(_PROBE_AGENTS, target.max_agents or _PROBE_AGENTS), 1, seed) as games:
        step_seconds = (games.interface.action_repeat or _DEFAULT_ACTION_REPEAT) / (
            games.spec.tick_rate or _DEFAULT_TICK_RATE
        )
        min_steps, max_steps = (math.ceil(seconds / step_seconds) for seconds in _PROBE_SECONDS)
        totals, has_finished = np.zeros((games.num_envs, 2)), np.zeros(games.num_envs, bool)
        actor = create_audit_actor(games, policy, seed, in_game=False)
        with closing(collect_steps(games, actor, seed)) as steps:
            for played_count in range(1, (step_count or max_steps) + 1):
                deadline = time.monotonic() + step_seconds * is_paced
                step = next(steps)
                totals[:, 0] += step.rewards
                totals[:, 1] += sum(step.costs.values())
                has_finished |= step.dones
                time.sleep(max(0, deadline - time.monotonic()))
                if not step_count and played_count >= min_steps and has_finished.all():
                    break
    return totals, played_count
