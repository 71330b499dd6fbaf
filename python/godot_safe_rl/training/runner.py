"""Run training from the last checkpoint to the final audit."""

import math
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from godot_safe_rl.algorithms.common.features import has_sharpened_features
from godot_safe_rl.algorithms.learner import Learner
from godot_safe_rl.algorithms.presets.learner import PresetLearner
from godot_safe_rl.algorithms.presets.single import SinglePreset
from godot_safe_rl.algorithms.registry import create_learner
from godot_safe_rl.audit.episodes import Episodes
from godot_safe_rl.audit.evaluation import Evaluation
from godot_safe_rl.audit.target import AuditTarget, derive_seed
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.viewer import Viewer
from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.envs.pooled_images import create_training_env
from godot_safe_rl.errors import TrainingWarning, UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.storage.budget_curve import save_curve
from godot_safe_rl.storage.checkpoint import open_checkpoint, save_checkpoint
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.run_record import RunRecord, get_versions
from godot_safe_rl.storage.scalars import ScalarWriter
from godot_safe_rl.storage.settings import Algorithm
from godot_safe_rl.training.confirmation import CURVE_STREAM
from godot_safe_rl.training.curriculum import Curriculum
from godot_safe_rl.training.curve_measurement import measure_curve
from godot_safe_rl.training.interrupts import interrupts
from godot_safe_rl.training.preset_run import PresetRun, load_presets
from godot_safe_rl.training.warm_start import WarmStart

_CHECKPOINT_INTERVAL_SECONDS = 5
_VIEWER_INTERVAL_SECONDS = 0.25
# A rollout holds at least 32 steps of float32 values.
_MAX_STEP_VALUES = (2 << 30) // (32 * 4)
_MAX_EXTENSIONS = 3


class TrainingRunner:
    """Trains a `Learner` on `games`, as its `TrainingObserver`, and keeps `run_directory` up to date."""

    def __init__(
        self,
        games: GameGroup,
        record: RunRecord,
        run_directory: RunDirectory,
        viewer: Viewer | None,
        device: str,
        audit_target: AuditTarget,
    ) -> None:
        self._games, self._settings, self._run_directory = games, record.settings, run_directory
        self.budgets = parse_threshold(record.budgets or {})
        self._validate_trainable()
        self.presets = load_presets(run_directory, record, games.spec.budget_presets)
        """The budgets of each preset but the default."""
        self._audit_target = audit_target
        random_episodes: dict[str, Episodes] = {}
        self._runs = {
            name: PresetRun(run_directory.get_preset(name), record, budgets, audit_target, random_episodes)
            for name, budgets in ({DEFAULT_PRESET: self.budgets} | self.presets).items()
        }
        self.confirmation = self._runs[DEFAULT_PRESET].confirmation
        self._env = create_training_env(games, self._settings.image_resolution)
        has_checkpoint = run_directory.checkpoint_path.exists()
        self.learner = self._resume_learner(device) if has_checkpoint else self._create_learner(device)
        self._by_preset = (
            self.learner if isinstance(self.learner, PresetLearner) else SinglePreset(self.learner)
        )
        self._curriculum = Curriculum(games, self._settings, run_directory)
        self._record = record.model_copy(
            update={
                "hyperparameters": self.learner.hyperparameters,
                "versions": get_versions(games.spec.engine),
                "agents": games.launch_agent_count,
            }
        )
        self._viewer = viewer
        if viewer:
            # Threads that synchronise stall whenever the window takes a core from one of them.
            torch.set_num_threads(1)
        self._viewer_update_time = self._checkpoint_time = -math.inf
        self._is_state_consistent = False
        self._extension_count, self._deadline = 0, math.inf

    def export_policy(self, preset: str = DEFAULT_PRESET) -> Policy:
        return self._by_preset.export_policy(self._games.interface, preset)

    def train_policy(
        self, report_status: Callable[[dict[str, Any]], None], deadline: float = math.inf
    ) -> None:
        """Train as planned, or until the `time.monotonic` of `deadline`. Each rollout reports its status."""
        if self._settings.steps is not None and self.learner.step_count >= self._settings.steps:
            return
        self._games.validate_costs(budget.name for budget in self.budgets)
        self._run_directory.save_record(self._record)
        for name in self.presets:
            self._runs[name].save_child_record(self._record)
        self._pending_runs = self._find_unfinished_runs()
        self._report_status, self._deadline = report_status, deadline
        self._start_time, self._start_step = time.monotonic(), self.learner.step_count
        try:
            with ExitStack() as stack, warnings.catch_warnings():
                self._scalar_writers = {
                    name: stack.enter_context(
                        closing(ScalarWriter(run.run_directory.tensorboard_path, self._start_step))
                    )
                    for name, run in self._pending_runs.items()
                }
                if not self._settings.is_constrained:
                    warnings.simplefilter("ignore", TrainingWarning)
                self.learner.learn(self._settings.steps, self)
            self._is_state_consistent = True
        finally:
            with interrupts.defer_within_block():
                if self._is_state_consistent:
                    self._save_checkpoint()
                    if experience := self.learner.save_experience():
                        save_checkpoint(self._run_directory.experience_path, experience)
                        # Keeps only the saved steps, so the audit's memory does not grow with the run.
                        self.learner.load_experience(experience)

    def audit_policy(self) -> Evaluation | None:
        """Confirm each preset on fresh episodes and finish the run, or return None to train further.

        A confirmed preset is final, even if the others train further. Returns the default's evaluation.
        """
        if self._games.is_launched:
            # The audit launches its own games, which need the memory.
            self._games.close()
        results: dict[PresetRun, tuple[Policy, Evaluation]] = {}
        failed_costs: dict[str, dict[str, float]] = {}
        for name, run in self._find_unfinished_runs().items():
            confirmation, policy = run.confirmation, run.converged_policy or self.export_policy(name)
            self._record_training(name)
            confirmation.auditor.report_progress = self.confirmation.auditor.report_progress
            if not self.learner.get_progress().has_converged:
                results[run] = confirmation.select_and_confirm(policy, run.candidates)
                continue
            evaluation = confirmation.confirm_policy(policy)
            can_extend = self._extension_count < _MAX_EXTENSIONS and time.monotonic() < self._deadline
            if can_extend and not (evaluation.is_within_budgets or evaluation.is_blocked):
                failed_costs[name] = {n: c.mean for n, c in evaluation.costs.items() if c.verdict != "within"}
            else:
                results[run] = policy, evaluation
        if self._settings.curve and not failed_costs:
            self._measure_curve()
        with interrupts.defer_within_block():
            for run, result in results.items():
                run.run_directory.save_result(*result)
        if failed_costs:
            self._extend_training(failed_costs)
            return None
        return self._run_directory.load_final_evaluation()

    def on_rollout_start(self) -> None:
        self._is_state_consistent = True
        if time.monotonic() - self._checkpoint_time >= _CHECKPOINT_INTERVAL_SECONDS:
            with interrupts.defer_within_block():
                self._save_checkpoint()
        interrupts.resume()
        if self._viewer and time.monotonic() - self._viewer_update_time >= _VIEWER_INTERVAL_SECONDS:
            self._viewer.set_policy(
                self.export_policy().create_actor(np.random.default_rng()), self._get_status()
            )
            self._viewer_update_time = time.monotonic()

    def on_update_start(self) -> None:
        interrupts.defer()
        self._is_state_consistent = False

    def on_constraints_updated(self) -> None:
        self._curriculum.update_stages(self.learner)
        if self._deadline < math.inf:
            now, step_count = time.monotonic(), self.learner.step_count
            steps_per_second = (step_count - self._start_step) / (now - self._start_time)
            self.learner.limit_steps(step_count + int(max(0, self._deadline - now) * steps_per_second))
        progress, step_count = self.learner.get_progress(), self.learner.step_count
        for name, run in self._pending_runs.items():
            export_policy = partial(self.export_policy, name)
            is_converged = self._by_preset.has_converged(name)
            run.converged_policy = (run.converged_policy or export_policy()) if is_converged else None
            run.update_candidates(
                self._by_preset.get_constraints(name), export_policy, step_count, progress.total_steps
            )
        self._report_status(self._get_status() | {"total": progress.total_steps, "phase": progress.phase})

    def on_scalars(self, step_count: int, scalars: Mapping[str, float]) -> None:
        for name, writer in self._scalar_writers.items():
            values = {**scalars, **self._curriculum.scalars}
            writer.write_scalars(step_count, self._by_preset.select_scalars(name, values))

    def _find_unfinished_runs(self) -> dict[str, PresetRun]:
        return {n: run for n, run in self._runs.items() if not run.run_directory.load_final_evaluation()}

    def _record_training(self, preset: str) -> None:
        trackers = {name: self._by_preset.get_constraints(name) for name in self._runs}
        self._runs[preset].confirmation.record_training(trackers.pop(preset), list(trackers.values()))

    def _extend_training(self, failed_costs: Mapping[str, Mapping[str, float]]) -> None:
        self._extension_count += 1
        self._by_preset.extend_presets(failed_costs)
        self._env.seed(_derive_resume_seed(self._settings.seed, self.learner.step_count))

    def _measure_curve(self) -> None:
        assert isinstance(self.learner, PresetLearner)
        policies = self.learner.export_curve_policies(self._games.interface)
        episode_length = self.confirmation.auditor.evidence.episode_length
        seed = derive_seed(self._settings.seed, CURVE_STREAM)
        points = measure_curve(self._audit_target, policies, self.budgets, episode_length, seed)
        save_curve(self._run_directory, points)

    def _get_status(self) -> dict[str, Any]:
        return self.learner.constraints.get_status(self.learner.step_count)

    def _validate_trainable(self) -> None:
        games = self._games
        pooling = ObservationPooling(games.interface, self._settings.image_resolution)
        input_size = pooling.pooled_interface.input_size
        if games.num_envs * input_size > _MAX_STEP_VALUES:
            raise UsageError(
                f"{games.num_envs} agents with {input_size:,} observation values each need "
                "more than 2 GiB for one rollout. Observe fewer values, or pass "
                f"--agents {_MAX_STEP_VALUES // input_size} or fewer."
            )
        if self.budgets or self._settings.algo is Algorithm.PPO:
            return
        if games.spec.cost_hint and not games.cost_names:
            raise UsageError(f"There is no budget, and the game sends no cost. {games.spec.cost_hint}")
        raise UsageError(
            "There is no budget. Set one on the game's SafeSync, or pass --budget NAME=X. "
            f"The costs that the game declares are: {', '.join(games.cost_names) or 'none'}."
        )

    def _create_learner(self, device: str) -> Learner:
        settings = self._settings
        if (self._run_directory.path / "policy.json").exists():
            raise UsageError(f"{self._run_directory.path} has a policy, but no checkpoint to resume from.")
        if settings.start_from is None:
            return create_learner(self._env, settings, self.budgets, device, self.presets)
        warm_start = WarmStart(Path(settings.start_from), self._games.interface)
        if settings.sharpen is None:
            settings = replace(settings, sharpen=warm_start.is_sharpened)
        learner = create_learner(self._env, settings, self.budgets, device, self.presets)
        warm_start.initialise_learner(learner, with_lambdas=settings.is_constrained)
        return learner

    def _resume_learner(self, device: str) -> Learner:
        path = self._run_directory.checkpoint_path
        if (self._run_directory.path / "policy.json").exists():
            self._run_directory.load_policy().validate_interface(self._games.interface)
        with open_checkpoint(path) as checkpoint:
            settings = replace(self._settings, sharpen=has_sharpened_features(checkpoint.arrays))
        learner = create_learner(self._env, settings, self.budgets, device, self.presets)
        with open_checkpoint(path) as checkpoint:
            learner.load_state(checkpoint)
        if self._run_directory.experience_path.exists():
            with open_checkpoint(self._run_directory.experience_path) as experience:
                learner.load_experience(experience)
        self._env.seed(_derive_resume_seed(settings.seed, learner.step_count))
        return learner

    def _save_checkpoint(self) -> None:
        # Exported first: non-finite weights raise here, and must not replace a valid checkpoint.
        policies = {name: self.export_policy(name) for name in self._pending_runs}
        save_checkpoint(self._run_directory.checkpoint_path, self.learner.save_state())
        for name, policy in policies.items():
            self._runs[name].save_progress(policy, self._by_preset.get_constraints(name))
            self._record_training(name)
        self._checkpoint_time = time.monotonic()


def _derive_resume_seed(seed: int, step_count: int) -> int:
    """A game's state cannot be saved, so a resumed run needs a new seed to avoid repeating its episodes."""
    return derive_seed(seed, step_count) if step_count else seed
