"""PPO on the Lagrangian of a constrained problem (Ray et al. 2019)."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from torch import Tensor
from torch.nn.functional import mse_loss

from godot_safe_rl.algorithms.on_policy import networks
from godot_safe_rl.algorithms.on_policy.callback import LagrangianCallback
from godot_safe_rl.algorithms.on_policy.constrained import (
    ConstrainedAlgorithm,
    compute_learning_rate,
    compute_rollout_sizes,
)
from godot_safe_rl.algorithms.on_policy.rollouts import Batch
from godot_safe_rl.constraints.budget import Threshold
from godot_safe_rl.constraints.multiplier import Lambdas

_BOUNDS_COEF = 0.5


class _MinibatchMetrics(NamedTuple):
    ratios: Tensor
    surrogate: Tensor
    value_errors: Tensor
    entropy: Tensor


class LagrangianPPO(ConstrainedAlgorithm, PPO):
    """PPO that earns the most reward while mean episode costs stay within budgets.

    Its policy gradient follows the reward advantage minus Σ λ · cost advantage. Arguments that are not
    listed here are `PPO`'s.

    :param constraint_threshold: See `LagrangianCallback`. By default, the game's own budgets.
    :param lagrange_lambda: The initial λ, in reward per unit of cost: one for all budgets, or by name.
    :param lr_lambda: See `LagrangianCallback`. 0 holds λ fixed, which makes it a unclipped penalty.
    :param n_steps: By default, enough for a rollout of 2,048 steps in all, and at least 32.
    :param batch_size: By default, an eighth of the rollout.
    :param device: "auto" uses a GPU only for images. Small networks are faster without one.
    """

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
        ent_coef: float = 0.01,
        constraint_threshold: Threshold | None = None,
        lagrange_lambda: Lambdas | None = None,
        lr_lambda: float | None = None,
        device: torch.device | str = "auto",
        _init_setup_model: bool = True,
        **kwargs: Any,
    ) -> None:
        n_steps, batch_size = compute_rollout_sizes(env, n_steps, batch_size)
        PPO.__init__(
            self,
            *(policy, env, learning_rate, n_steps, batch_size, n_epochs, gamma, gae_lambda),
            ent_coef=ent_coef,
            device=device,
            _init_setup_model=False,
            **kwargs,
        )
        callback = LagrangianCallback(constraint_threshold, lr_lambda, lagrange_lambda=lagrange_lambda)
        self._init_constraints(callback, device, _init_setup_model)

    def _update_networks(self) -> None:
        advantages = self._compute_lagrangian_advantages()
        if self.normalize_advantage:
            sample = advantages[self.rollout_buffer.active]
            advantages = (advantages - sample.mean()) / (sample.std() or 1)
        batch = self._create_batch(advantages)
        clip = self.clip_range(self.internals.progress_remaining)  # type: ignore[operator]

        metrics = []
        for minibatch in self._iterate_minibatches(batch, self.n_epochs, self.batch_size):
            loss, minibatch_metrics = self._compute_loss(minibatch, clip)
            metrics.append(minibatch_metrics)
            if self.target_kl is not None and _estimate_kl(minibatch_metrics.ratios) > 1.5 * self.target_kl:
                break
            self._step_optimizer(loss)
        self._log_update(metrics, clip)

    def _compute_loss(self, batch: Batch, clip: float) -> tuple[Tensor, _MinibatchMetrics]:
        """PPO's clipped loss (Schulman et al. 2017, eq. 9)."""
        actor, critic = networks.extract_features(self.policy, batch.obs)
        log_probs, entropy, mean = networks.evaluate_actions(self.policy, batch.obs, actor, batch.actions)
        with torch.no_grad():
            ratios = (log_probs - batch.log_probs).exp()
            unclipped = batch.advantages * ratios
            surrogate = torch.minimum(unclipped, batch.advantages * ratios.clamp(1 - clip, 1 + clip))
            # The surrogate's gradient is A·ratio·∇log π where it is not clipped, and 0 where it is.
            weights = unclipped * (unclipped == surrogate)

        values = self.critics(self.policy.mlp_extractor.forward_critic(critic))
        if self.clip_range_vf is not None:
            value_clip = self.clip_range_vf(self.internals.progress_remaining)  # type: ignore[operator]
            values = values.clamp(batch.values - value_clip, batch.values + value_clip)

        loss = self.vf_coef * mse_loss(values, batch.returns, reduction="sum") - weights @ log_probs
        if mean is not None:
            # Far outside the bounds every sample clips alike, so no gradient could bring the mean back.
            excess = mse_loss(mean, mean.detach().clamp(*self._action_bounds), reduction="sum")
            loss = loss.add(excess, alpha=_BOUNDS_COEF)
        minibatch_metrics = _MinibatchMetrics(
            ratios, surrogate, values.detach() - batch.returns, entropy.detach()[None]
        )
        return loss / len(ratios) - self.ent_coef * entropy, minibatch_metrics

    def _log_update(self, metrics: list[_MinibatchMetrics], clip: float) -> None:
        ratios, surrogate, errors, entropy = map(torch.cat, zip(*metrics, strict=True))
        scalars = {
            "policy_gradient_loss": -surrogate.mean(),
            "value_loss": errors[:, 0].square().mean(),
            "cost_value_loss": errors[:, 1:].square().sum() / len(errors),
            "entropy_loss": -entropy.mean(),
            "approx_kl": _estimate_kl(ratios),
            "clip_fraction": ((ratios - 1).abs() > clip).float().mean(),
        }
        for name, scalar in scalars.items():
            self.logger.record(f"train/{name}", scalar.item())

    def build_model(self) -> None:
        super().build_model()
        if isinstance(self.action_space, spaces.Box):
            bounds = np.array([self.action_space.low.ravel(), self.action_space.high.ravel()], np.float32)
            self._action_bounds = tuple(torch.as_tensor(bounds, device=self.device))


def _estimate_kl(ratios: Tensor) -> Tensor:
    return (ratios - 1 - ratios.log()).mean()
