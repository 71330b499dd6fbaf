"""Connect an on-policy SB3 model's rollouts to a `ConstraintTracker`, and log the result."""

import math
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from godot_safe_rl.algorithms.common.constrained_model import ConstrainedModel, resolve_budgets
from godot_safe_rl.algorithms.common.env_costs import read_env_costs
from godot_safe_rl.algorithms.common.metrics import EpisodeStats, report_constraints
from godot_safe_rl.algorithms.common.sb3_adapter import ModelInternals
from godot_safe_rl.algorithms.common.vec_env import get_reward_scale
from godot_safe_rl.algorithms.on_policy.exploration import add_exploration_bonus
from godot_safe_rl.algorithms.on_policy.penalty import RewardPenalty
from godot_safe_rl.constraints.budget import Threshold, parse_threshold, select_costs
from godot_safe_rl.constraints.diagnosis import Finding
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.infos import read_active
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, Lambdas, UpdateRule
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_MIN_ROLLOUTS = 20
_NOMINAL_ROLLOUTS = 190
_GAIN_SCALE_RANGE = (0.4, 4.0)
_MARGIN_STANDARD_ERRORS = 4.0
_BUDGET_PRICE = 0.025


class LagrangianCallback(BaseCallback):
    """Holds mean episode cost to a budget, by updating a multiplier λ for it after each rollout.

    `LagrangianPPO` puts λ into its policy gradient. With any other on-policy algorithm, this callback
    subtracts λ·cost from the rollout's rewards. Logged rewards are unpenalised.

    :param constraint_threshold: Limits by cost name, or one that limits `info["cost"]`. Each is a mean for
        each episode, or a share such as "5% of steps" or "1% of episodes". By default, the game's own.
    :param lr_lambda: If given, λ ← max(0, λ + lr_lambda·(cost − threshold)). By default a PID rule, which
        is independent of the cost's units and targets a cost slightly below the budget.
    :param lagrange_lambda: The initial λ, in reward per unit of cost: one for all budgets, or by name.
    :param pid_gains: The PID rule's proportional, integral and derivative gains.
    """

    def __init__(
        self,
        constraint_threshold: Threshold | None = None,
        lr_lambda: float | None = None,
        *,
        lagrange_lambda: Lambdas | None = None,
        pid_gains: tuple[float, float, float] = UpdateRule()[1:],
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        rule = UpdateRule(None if lr_lambda is None else float(lr_lambda), *map(float, pid_gains))
        self.constraints = ConstraintTracker(
            LagrangeMultiplier(
                rule, lagrange_lambda, margin=_MARGIN_STANDARD_ERRORS, budget_price=_BUDGET_PRICE
            )
        )
        if constraint_threshold is not None:
            self.constraints.set_budgets(parse_threshold(constraint_threshold))
        self._penalty = RewardPenalty()
        self._episode_stats = EpisodeStats()
        self._steps: list[tuple[Array, ...]] = []

    @property
    def lambdas(self) -> dict[str, float]:
        """Each budget's λ."""
        return self.constraints.multiplier.values_by_name

    @property
    def lam(self) -> float:
        """The first budget's λ."""
        return self.constraints.multiplier.first_value

    @property
    def total_costs(self) -> dict[str, float]:
        """Each budgeted cost, summed over all of training."""
        return self.constraints.total_costs

    @property
    def diagnosis(self) -> list[Finding]:
        """The failure modes that training shows, if any. Each also raises one `TrainingWarning`."""
        return self.constraints.findings

    def state_dict(self) -> dict[str, Any]:
        return self.constraints.state_dict() | {"return_size": self._penalty.return_scale}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        self.constraints.load_state_dict(state)
        self._penalty.return_scale = state.get("return_size") and float(state["return_size"])

    @property
    def _is_model_constrained(self) -> bool:
        return isinstance(self.model, ConstrainedModel)

    def _on_training_start(self) -> None:
        model, internals = self.model, ModelInternals(self.model)
        if not isinstance(model, OnPolicyAlgorithm):
            raise UsageError(f"LagrangianCallback needs an on-policy algorithm, not {type(model).__name__}.")
        if isinstance(model, ConstrainedModel) and model.constraints is not self.constraints:
            raise UsageError("Pass a single LagrangianCallback to learn(), on its own or in a list.")
        resolve_budgets(model, self.constraints)
        self.constraints.start_accounting(
            internals.episode_starts, model.num_timesteps, missed_steps=bool(self._steps)
        )
        rollout_count = math.ceil(internals.total_steps / (model.n_steps * model.n_envs))
        if not self._is_model_constrained and model.num_timesteps == 0 and rollout_count < _MIN_ROLLOUTS:
            warnings.warn(
                f"λ moves once a rollout, and this run has only {rollout_count} of {model.n_envs} agents × "
                f"{model.n_steps} steps. Lower n_steps, or the budget is unlikely to be met.",
                stacklevel=2,
            )

    def _on_rollout_start(self) -> None:
        self._steps.clear()

    def _on_step(self) -> bool:
        normaliser = self.model.get_vec_normalize_env()
        raw_rewards = normaliser.get_original_reward() if normaliser else self.locals["rewards"]
        dones = np.array(self.locals["dones"], dtype=bool)
        if self._is_model_constrained:
            # Reading `infos` would build one for every agent.
            costs, infos, active = (
                self.locals["costs"],
                self.locals["step"].extras,
                self.locals["step"].active,
            )
        else:
            names, infos = self.constraints.multiplier.cost_names, dict(enumerate(self.locals["infos"]))
            costs = select_costs(
                read_env_costs(self.training_env, self.locals["infos"], names), names, len(dones)
            )
            active = read_active(self.locals["infos"])
            if any(info.get("waiting") for info in infos.values()):
                raise UsageError(
                    f"An agent requests its decisions, so {type(self.model).__name__} would pair its actions "
                    "with the wrong outcomes. Use LagrangianPPO (--algo ppo-lagrangian) or LagrangianTD3."
                )
        if dones.any():
            self._episode_stats.add_episodes(info for index, info in infos.items() if dones[index])
        self._steps.append((np.array(raw_rewards), np.array(self.locals["rewards"]), costs, dones, active))
        return True

    def _on_rollout_end(self) -> None:
        raw_rewards, rewards, costs, dones, active = (
            np.array(column) for column in zip(*self._steps, strict=True)
        )
        self._steps.clear()
        model, total_steps = self.model, ModelInternals(self.model).total_steps
        time_step = compute_gain_scale(total_steps / dones.size)
        measurement = self.constraints.add_rollout(Rollout(raw_rewards, costs, dones, active), time_step)
        if not self._is_model_constrained:
            assert isinstance(model, OnPolicyAlgorithm)
            offsets = self.constraints.estimator.removable_offsets
            signals = measurement.weights * measurement.signals - offsets[1:]
            penalties = (signals @ self.constraints.multiplier.values + offsets[0]) / get_reward_scale(model)
            self._penalty.apply_to_rollout(model, rewards, penalties, dones, self.locals["values"])
            buffer = model.rollout_buffer
            buffer.advantages = add_exploration_bonus(
                model, buffer.advantages, self.constraints.compute_overshoot()
            )
        self.constraints.update_findings(model.num_timesteps, total_steps)
        self._episode_stats.log_means(self.logger)
        report_constraints(model, self.constraints)

    def _on_training_end(self) -> None:
        total_steps = ModelInternals(self.model).total_steps
        self.constraints.update_findings(self.model.num_timesteps, total_steps, force=True)


def compute_gain_scale(rollout_count: float) -> float:
    """Return the multiplier's time step. λ would lag in a short run, and overshoot in a long one."""
    return float(np.clip(_NOMINAL_ROLLOUTS / max(rollout_count, 1), *_GAIN_SCALE_RANGE))
