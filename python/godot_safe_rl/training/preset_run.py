"""The files and the audit of each budget preset. A run without presets has only the default one."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.selection import Candidate
from godot_safe_rl.audit.target import AuditTarget
from godot_safe_rl.constraints.budget import Budget, parse_threshold, to_threshold
from godot_safe_rl.constraints.presets import resolve_presets
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm
from godot_safe_rl.training.confirmation import Confirmation

_CANDIDATE_COUNT = 20


def load_presets(
    run_directory: RunDirectory, record: RunRecord, game_presets: Mapping[str, Mapping[str, Any]]
) -> dict[str, list[Budget]]:
    """Return the budgets of each preset but the default, sorted by name. A resumed run keeps its own."""
    settings = record.settings
    if run_directory.checkpoint_path.exists():
        children = {name: run for name, run in run_directory.list_presets().items() if name != DEFAULT_PRESET}
        presets = {name: parse_threshold(run.load_record().budgets or {}) for name, run in children.items()}
    elif settings.algo is Algorithm.TD3_LAGRANGIAN and not (record.partner_names or settings.self_play):
        presets = resolve_presets(parse_threshold(record.budgets or {}), game_presets, settings.preset)
    else:
        presets = {}
        if game_presets:
            warnings.warn(
                f"The game's budget_presets ({', '.join(game_presets)}) are not trained. They need "
                "--algo td3-lagrangian, and a run of one policy without --self-play.",
                stacklevel=1,
            )
    return dict(sorted(presets.items()))


class PresetRun:
    """Keeps one preset's run directory up to date. All presets of a run share `random_episodes`."""

    def __init__(
        self,
        run_directory: RunDirectory,
        record: RunRecord,
        budgets: Sequence[Budget],
        audit_target: AuditTarget,
        random_episodes: dict[str, Episodes],
    ) -> None:
        self.run_directory, self._budgets = run_directory, budgets
        self._is_constrained = record.settings.is_constrained
        self.confirmation = Confirmation(
            audit_target, run_directory, record.settings, budgets, random_episodes
        )
        self.candidates = run_directory.load_candidates()
        self.converged_policy: Policy | None = None
        """The policy at which a run of its own would have stopped, while other presets train further."""

    def save_child_record(self, parent: RunRecord) -> None:
        """Describe this preset as the run that `--budget` options would give."""
        changed = [b for b in self._budgets if b not in parse_threshold(parent.budgets or {})]
        options = (*parent.settings.budget, *(f"{b.name}={b.format_limit()}" for b in changed))
        settings = replace(parent.settings, budget=options, preset=(), curve=None)
        update = {"settings": settings, "budgets": to_threshold(self._budgets)}
        self.run_directory.save_record(parent.model_copy(update=update))

    def update_candidates(
        self, constraints: ConstraintTracker, export_policy: Callable[[], Policy], step: int, total_steps: int
    ) -> None:
        """Keep the current policy, if enough of `total_steps` have passed since the last one was kept."""
        last_step = self.candidates[-1].policy.steps if self.candidates else 0
        is_due = step - last_step >= total_steps / _CANDIDATE_COUNT
        if is_due and constraints.episode_reward is not None and self._is_constrained:
            costs = {
                s.budget.name: s.episode_cost for s in constraints.statuses if s.episode_cost is not None
            }
            self.candidates.append(Candidate(export_policy(), constraints.episode_reward, costs))
            self.run_directory.save_candidate(self.candidates[-1])

    def save_progress(self, policy: Policy, constraints: ConstraintTracker) -> None:
        self.run_directory.save_policy(policy)
        # A baseline is not expected to hold its budgets, so its findings are not failures.
        self.run_directory.save_diagnosis(constraints.findings if self._is_constrained else [])
