"""`LagrangianTD3` as a `Learner`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.common.sb3_learner import (
    Sb3Learner,
    export_optimizer,
    get_model_options,
    get_tensors,
    restore_optimizer,
    select_policy_alias,
)
from godot_safe_rl.algorithms.conversion import convert_to_policy, load_policy_weights
from godot_safe_rl.algorithms.learner import Progress, TrainingObserver
from godot_safe_rl.algorithms.off_policy.lagrangian_td3 import LagrangianTD3
from godot_safe_rl.algorithms.off_policy.replay import ReplayBuffer
from godot_safe_rl.algorithms.off_policy.schedule import Schedule
from godot_safe_rl.constraints.budget import Budget, to_threshold
from godot_safe_rl.constraints.multiplier import compute_target_cost
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.storage.checkpoint import Checkpoint
from godot_safe_rl.storage.settings import Settings

_MIN_LAMBDA_FACTOR, _MAX_LAMBDA_FACTOR = 1.2, 3.0
_OPTIMIZER_NAMES = "actor_optimizer", "critic_optimizer"


class OffPolicyLearner(Sb3Learner):
    model: LagrangianTD3

    def __init__(self, env: VecEnv, settings: Settings, budgets: Sequence[Budget], device: str) -> None:
        super().__init__(
            LagrangianTD3(
                select_policy_alias(env), env, device=device, **get_model_options(settings, budgets)
            )
        )

    @property
    def constraints(self) -> ConstraintTracker:
        return self.model.constraints

    def learn(self, total_steps: int | None, observer: TrainingObserver) -> None:
        self.run_model(total_steps, observer)

    def get_progress(self) -> Progress:
        schedule, step = self.model.schedule, self.step_count
        return Progress(
            max(step, schedule.expected_end_step),
            schedule.get_phase(step),
            schedule.is_within_targets and not schedule.is_fixed,
        )

    def limit_steps(self, step_count: int) -> None:
        super().limit_steps(step_count)
        if step_count < self.model.schedule.expected_end_step:
            self.model.schedule.plan_steps(self.step_count, step_count)

    def postpone_convergence(self) -> None:
        """The task changed at this step. Explore until the plateau test covers only later steps."""
        self.model.schedule.min_exploration_step = 2 * self.step_count

    def extend_training(self, audited_costs: Mapping[str, float]) -> None:
        self._prepare_extension(self.constraints, audited_costs)

    def _prepare_extension(self, constraints: ConstraintTracker, audited_costs: Mapping[str, float]) -> None:
        multiplier = constraints.multiplier
        lambdas = multiplier.values_by_name
        for budget, item in zip(multiplier.budgets, constraints.estimator.statistics, strict=True):
            if budget.name in audited_costs:
                target = compute_target_cost(budget.upper_limit, item) - item.floor
                cost = budget.reflect_amount(audited_costs[budget.name])
                factor = (cost - item.floor) / target if target else _MAX_LAMBDA_FACTOR
                lambdas[budget.name] *= min(max(_MIN_LAMBDA_FACTOR, factor), _MAX_LAMBDA_FACTOR)
        multiplier.assign_values(lambdas)
        self.model.schedule.extend_annealing(self.step_count)
        # The estimates are kept across the reset, as they are when a run resumes.
        constraints.restore_accounting(constraints.export_accounting())
        self.model.internals.request_reset()

    def export_policy(self, interface: Interface) -> Policy:
        return convert_to_policy(self.model, interface, to_threshold(self.constraints.budgets))

    def import_policy(self, policy: Policy, checkpoint: Checkpoint | None) -> None:
        load_policy_weights(self.model, policy)

    def save_state(self) -> Checkpoint:
        model = self.model
        groups: dict[str, Mapping[str, Any]] = {
            "policy": model.policy.state_dict(),
            "updater": model.updater.state_dict(),
        }
        for name in _OPTIMIZER_NAMES:
            groups |= export_optimizer(getattr(model.updater, name), name)
        groups["books"] = self.constraints.export_accounting()
        return self.create_checkpoint(
            groups, self.constraints.state_dict() | {"schedule": asdict(model.schedule)}
        )

    def load_state(self, checkpoint: Checkpoint) -> None:
        model = self.model
        model.policy.load_state_dict(get_tensors(checkpoint, "policy"))
        updater_state = get_tensors(checkpoint, "updater")
        # A run keeps the critics that it started with, whatever the defaults now are.
        critic_count, _, critic_width = updater_state["critics.weights.0"].shape
        model.resize_critics(critic_count, critic_width)
        model.updater.load_state_dict(updater_state)
        for name in _OPTIMIZER_NAMES:
            restore_optimizer(getattr(model.updater, name), checkpoint, name)
        self.constraints.load_state_dict(checkpoint.state)
        self.constraints.restore_accounting(checkpoint.get_group("books"))
        model.schedule = TypeAdapter(Schedule).validate_python(checkpoint.state["schedule"])
        self.restore_counters(checkpoint)

    def save_experience(self) -> Checkpoint | None:
        buffer = self.model.replay_buffer
        return Checkpoint.from_groups({"replay": buffer.state_dict()}, {}) if buffer else None

    def load_experience(self, experience: Checkpoint) -> None:
        model = self.model
        model.replay_buffer = ReplayBuffer.from_state_dict(
            experience.get_group("replay"), model.n_envs, model.buffer_size
        )
