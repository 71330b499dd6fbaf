"""CPO (Achiam et al. 2017) and TRPO on the Lagrangian (Schulman et al. 2015; Ray et al. 2019)."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from torch import Tensor
from torch.nn.functional import mse_loss

from godot_safe_rl.algorithms.common.vec_env import get_reward_scale
from godot_safe_rl.algorithms.on_policy import fisher, networks
from godot_safe_rl.algorithms.on_policy.callback import LagrangianCallback
from godot_safe_rl.algorithms.on_policy.constrained import (
    ConstrainedAlgorithm,
    compute_cosine_decay,
    compute_learning_rate,
    compute_rollout_sizes,
)
from godot_safe_rl.algorithms.on_policy.cpo_subproblem import SubproblemSolution, solve_subproblem
from godot_safe_rl.algorithms.on_policy.exploration import add_exploration_bonus
from godot_safe_rl.algorithms.on_policy.rollouts import Batch
from godot_safe_rl.constraints.budget import Threshold, Unit
from godot_safe_rl.constraints.multiplier import Lambdas, compute_target_cost
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_DEFAULT_KL = 0.02
_SAMPLES_FOR_KL = 8192
_MARGIN_RATE = 0.1
_MAX_MARGIN = 0.8
_BINDING_FRACTION = 0.85
_FISHER_STATES = 1024
_STEP_FRACTIONS = 0.8 ** np.arange(15)


class TrustRegionAlgorithm(ConstrainedAlgorithm):
    """Takes one step in the policy for each rollout, the best within a KL limit and any linear constraints.

    Arguments that are not listed here are as for `LagrangianPPO`. The learning rate, epochs and minibatches
    are the critics'.

    :param target_kl: The most that a step may change the policy, as a mean KL divergence, or a schedule.
        By default 0.02 or less, falling over the run.
    """

    policy_aliases = PPO.policy_aliases

    def __init__(
        self,
        policy: str | type[ActorCriticPolicy],
        env: GymEnv | str,
        learning_rate: float | Schedule = compute_learning_rate,
        n_steps: int | None = None,
        batch_size: int | None = None,
        n_epochs: int = 2,
        gamma: float = 0.99,
        gae_lambda: float = 0.85,
        *,
        target_kl: float | Schedule | None = None,
        constraint_threshold: Threshold | None = None,
        lagrange_lambda: Lambdas | None = None,
        lr_lambda: float | None = None,
        max_grad_norm: float = 0.5,
        device: torch.device | str = "auto",
        _init_setup_model: bool = True,
        **kwargs: Any,
    ) -> None:
        n_steps, self.batch_size = compute_rollout_sizes(env, n_steps, batch_size)
        self.n_epochs, self.target_kl = n_epochs, target_kl
        super().__init__(
            *(policy, env, learning_rate, n_steps, gamma, gae_lambda),
            ent_coef=0.0,
            vf_coef=1.0,
            max_grad_norm=max_grad_norm,
            use_sde=False,
            sde_sample_freq=-1,
            device=device,
            _init_setup_model=False,
            supported_action_spaces=(spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary),
            **kwargs,
        )
        callback = self._create_callback(constraint_threshold, lr_lambda, lagrange_lambda)
        self._init_constraints(callback, device, _init_setup_model)

    @abstractmethod
    def _build_subproblem(self) -> tuple[Array, Array]:
        """Return advantages, with a column for the objective and each constraint, and their gaps."""

    def _create_callback(
        self, threshold: Threshold | None, lr_lambda: float | None, initial_values: Lambdas | None
    ) -> LagrangianCallback:
        return LagrangianCallback(threshold, lr_lambda, lagrange_lambda=initial_values)

    def _on_policy_step(self, step: SubproblemSolution, changes: Array, max_changes: Array) -> None:
        """Receive each step, its predicted change in each column's mean, and the largest possible."""

    def _get_default_policy_kwargs(self) -> dict[str, Any]:
        # Only the trust-region step may move the policy, so the critics need image features of their own.
        return super()._get_default_policy_kwargs() | {
            "share_features_extractor": not self._has_image_observations()
        }

    def _update_networks(self) -> None:
        advantages, gaps = self._build_subproblem()
        batch = self._create_batch(advantages - advantages[self.rollout_buffer.active].mean(axis=0))
        policy = self.policy
        modules = (policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net)
        actor: list[Tensor] = [p for module in modules for p in module.parameters() if p.requires_grad]
        actor += [policy.log_std] if hasattr(policy, "log_std") else []
        self._step_policy(batch, gaps, actor)

        actor_parameters = set(actor)
        critic = [
            p
            for p in policy.optimizer.param_groups[0]["params"]
            if p.requires_grad and p not in actor_parameters
        ]
        losses = []
        for minibatch in self._iterate_minibatches(batch, self.n_epochs, self.batch_size):
            features = policy.vf_features_extractor(networks.preprocess_observations(policy, minibatch.obs))
            values = self.critics(policy.mlp_extractor.forward_critic(features))
            errors = mse_loss(values, minibatch.returns, reduction="none").mean(dim=0)
            self._step_optimizer(errors.sum(), critic)
            losses.append(errors.detach())
        means = torch.stack(losses).mean(dim=0)
        self.logger.record("train/value_loss", means[0].item())
        self.logger.record("train/cost_value_loss", means[1:].sum().item())

    def _compute_max_kl(self) -> float:
        remaining = self.internals.progress_remaining
        if self.target_kl is not None:
            return self.target_kl(remaining) if callable(self.target_kl) else self.target_kl
        # A long step on few samples mostly follows their noise.
        return (
            _DEFAULT_KL
            * min(1, self.n_steps * self.n_envs / _SAMPLES_FOR_KL)
            * compute_cosine_decay(remaining)
        )

    def _step_policy(self, batch: Batch, gaps: Array, actor: list[Tensor]) -> None:
        max_kl = self._compute_max_kl()

        def compute_changes() -> Tensor:
            """The surrogate: each column's mean advantage under the policy as it is now."""
            features = self.policy.pi_features_extractor(
                networks.preprocess_observations(self.policy, batch.obs)
            )
            ratios = (
                networks.evaluate_actions(self.policy, batch.obs, features, batch.actions).log_probs
                - batch.log_probs
            ).exp()
            return (ratios - 1) @ batch.advantages / len(ratios)

        gradients = torch.stack([fisher.compute_flat_gradient(change, actor) for change in compute_changes()])
        sample = batch.select_rows(torch.randperm(len(batch.returns), device=self.device)[:_FISHER_STATES])
        basis = fisher.compute_trust_basis(
            fisher.create_fisher_product(self.policy, sample.obs, actor), gradients, max_kl
        )
        slopes = (gradients @ basis.T).double().cpu().numpy()
        step = solve_subproblem(slopes[0], slopes[1:], gaps)

        with torch.no_grad():
            old = fisher.get_distributions(self.policy, batch.obs)
            kl, accepted_changes = 0.0, np.zeros(len(slopes))

            def is_acceptable() -> bool:
                nonlocal kl, accepted_changes
                trial_kl = fisher.compute_mean_kl(
                    old, fisher.get_distributions(self.policy, batch.obs)
                ).item()
                trial_changes = compute_changes().cpu().numpy()
                # Over a budget, cost must not rise, and reward may fall. Within one, cost must stay within.
                satisfies_constraints = (trial_changes[1:] <= np.maximum(-gaps, 0)).all()
                if accepted := bool(
                    trial_kl <= max_kl
                    and satisfies_constraints
                    and (trial_changes[0] >= 0 or (gaps > 0).any())
                ):
                    kl, accepted_changes = trial_kl, trial_changes
                return accepted

            fraction = _run_line_search(actor, basis.new_tensor(step.y) @ basis, is_acceptable)
        self.logger.record("train/kl", kl)
        self.logger.record("train/step_fraction", fraction)
        self._on_policy_step(step, accepted_changes, np.linalg.norm(slopes, axis=1))


class LagrangianTRPO(TrustRegionAlgorithm):
    """TRPO on the reward advantage minus Σ λ · cost advantage, with λ as in `LagrangianPPO`."""

    def _build_subproblem(self) -> tuple[Array, Array]:
        return self._compute_lagrangian_advantages()[..., None], np.zeros(0)


class CPO(TrustRegionAlgorithm):
    """Constrained Policy Optimization: each step is the best that is predicted to keep every budget.

    It solves for λ at each step, so it takes no `lagrange_lambda` or `lr_lambda`.
    """

    # A step is fitted to its own rollout's noise, so it lowers cost by less than predicted, and the cost
    # would converge above its target. Each margin integrates the measured gap to cancel that.
    margins: dict[str, float] = {}  # noqa: RUF012

    def _create_callback(
        self, threshold: Threshold | None, lr_lambda: float | None, initial_values: Lambdas | None
    ) -> LagrangianCallback:
        if lr_lambda is not None or initial_values is not None:
            raise UsageError("CPO solves for λ at each step, so it takes no lr_lambda or lagrange_lambda.")
        callback = LagrangianCallback(threshold, lr_lambda=0)
        callback.constraints.multiplier.is_solved = True
        return callback

    def _build_subproblem(self) -> tuple[Array, Array]:
        buffer = self.rollout_buffer
        gaps = self.compute_step_gaps() + [self.margins.get(name, 0.0) for name in self.cost_names]
        return np.dstack([add_exploration_bonus(self, buffer.advantages), buffer.cost_advantages]), gaps

    def compute_step_gaps(self) -> Array:
        """Return each cost's excess over its target, per step of an episode, or 0 while that is unknown.

        A policy change moves an episode's total by about its length × the mean advantage, so this gap has
        the unit of a mean advantage.
        """
        estimator, budgets = self.constraints.estimator, self.constraints.budgets
        gaps = np.zeros(len(budgets))
        for index, (budget, item) in enumerate(zip(budgets, estimator.statistics, strict=False)):
            step_count = 1 if budget.unit is Unit.SHARE_OF_STEPS else estimator.episode_length
            gaps[index] = (item.episode_cost - compute_target_cost(budget.upper_limit, item)) / step_count
        return gaps

    def _on_policy_step(self, step: SubproblemSolution, changes: Array, max_changes: Array) -> None:
        self.logger.record("train/cpo_case", int(step.case))
        rows = zip(self.cost_names, self.compute_step_gaps(), changes[1:], max_changes[1:], strict=True)
        for name, gap, change, max_change in rows:
            # A margin above the largest change of one step would only cause integrator windup.
            margin = np.clip(self.margins.get(name, 0.0) + _MARGIN_RATE * gap, 0, _MAX_MARGIN * max_change)
            self.margins = self.margins | {name: float(margin)}
            self.logger.record(f"train/predicted_step_cost_change/{name}", float(change))
        if step.multipliers is not None:
            lambdas = (step.multipliers * get_reward_scale(self)).tolist()
            # Near the target, noise in the gap often leaves a step unconstrained, yet the budget still binds.
            self.constraints.multiplier.assign_values(
                {
                    status.budget.name: value
                    for status, value in zip(self.constraints.statuses, lambdas, strict=True)
                    if value or status.budget.compute_load(status.episode_cost or 0) <= _BINDING_FRACTION
                }
            )


def _run_line_search(parameters: list[Tensor], step: Tensor, is_acceptable: Callable[[], bool]) -> float:
    """Leave the parameters at the longest acceptable fraction of the step, which may be 0, and return it."""
    starts = [parameter.clone() for parameter in parameters]
    increments = step.split([parameter.numel() for parameter in parameters])
    for fraction in [*_STEP_FRACTIONS.tolist(), 0.0]:
        for parameter, start, increment in zip(parameters, starts, increments, strict=True):
            parameter.copy_(start + fraction * increment.view_as(start) if fraction else start)
        if fraction and is_acceptable():
            break
    return float(fraction)
