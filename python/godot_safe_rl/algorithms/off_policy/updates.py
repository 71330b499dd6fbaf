"""The gradient updates: n-step TD3 (Fujimoto et al. 2018) on the reward and on each cost."""

import copy
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from godot_safe_rl.algorithms.off_policy.action_heads import compute_values
from godot_safe_rl.algorithms.off_policy.hyperparameters import compute_actor_rate_factor
from godot_safe_rl.algorithms.off_policy.mlp import Layer, Mlp
from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy, CriticEnsemble
from godot_safe_rl.algorithms.off_policy.optimizer import FlatSoap, flatten_parameters
from godot_safe_rl.algorithms.off_policy.replay import Transitions
from godot_safe_rl.constraints.meter import CostMeter
from godot_safe_rl.specs.step import Array

_WEIGHT_DECAY = 0.06
_COST_LOSS_WEIGHT = 0.25
_OUTPUT_PENALTY = 2e-4
_VARIANCE_RATE = 0.03


class Batch(NamedTuple):
    """Rows of n-step transitions. A signal is the reward or a cost, in the critics' units."""

    features: Tensor
    encodings: Tensor
    returns: Tensor
    discounts: Tensor
    """For each signal, the weight of the value at `next_features`."""
    next_features: Tensor


class Updater(nn.Module):
    """Owns the critics and both optimisers.

    A critic learns (Q − mean ÷ (1 − γ)) ÷ scale for each signal (reward centring, Naik et al. 2024). So the
    offset and the unit of a reward or a cost change nothing.
    """

    signal_count: Tensor
    signal_sums: Tensor
    """Sums of each signal and of its square."""
    target_variance: Tensor

    def __init__(
        self, policy: ActorPolicy, cost_count: int, width: int, critic_count: int, tau: float
    ) -> None:
        super().__init__()
        # In a tuple, because the model owns the policy and already saves it.
        self._policy, self._tau, self._update_index = (policy,), tau, 0
        feature_size = policy.linear_layers[0].in_features
        self.critics = CriticEnsemble(feature_size, policy.head, 1 + cost_count, width, critic_count)
        self.target_critics = copy.deepcopy(self.critics).requires_grad_(False)
        self.register_buffer("signal_count", torch.zeros((), dtype=torch.float64))
        self.register_buffer("signal_sums", torch.zeros(2, 1 + cost_count, dtype=torch.float64))
        self.register_buffer("target_variance", torch.ones(1 + cost_count))
        self.to(policy.device)
        self._loss_weights = torch.tensor([1.0] + [_COST_LOSS_WEIGHT] * cost_count, device=policy.device)
        self.actor_optimizer = FlatSoap(policy.parameters(), _WEIGHT_DECAY)
        self.critic_optimizer = FlatSoap(self.critics.parameters(), _WEIGHT_DECAY)
        self._target_values = flatten_parameters(list(self.target_critics.parameters()))
        self._actor = Mlp(_get_actor_layers(policy.parameters()), has_layer_norm=False)
        self._critics, self._first_critic, self._target_critics = (
            Mlp(_get_critic_layers(ensemble.parameters(), count), has_layer_norm=True)
            for ensemble, count in [(self.critics, None), (self.critics, 1), (self.target_critics, None)]
        )
        self._actor_gradients = _get_actor_layers(self.actor_optimizer.gradients)
        self._critic_gradients = _get_critic_layers(self.critic_optimizer.gradients)
        self.losses = torch.zeros(1 + cost_count)

    def update_statistics(self, steps: Transitions, meter: CostMeter) -> None:
        signals = np.dstack([steps.rewards, meter.compute_signals(steps.costs, steps.dones)[0]])[steps.active]
        sums = np.array([signals.sum(axis=0), np.square(signals).sum(axis=0)])
        self.signal_sums += torch.as_tensor(sums, device=self.signal_sums.device)
        self.signal_count += len(signals)

    def get_signal_moments(self) -> tuple[Array, Array]:
        """Return each signal's mean and variance for one step."""
        mean, mean_square = (self.signal_sums / self.signal_count.clamp(min=1)).cpu().numpy()
        return mean, np.maximum(mean_square - mean**2, 0)

    def prepare_updates(
        self, gamma: float, lambdas: Array, offsets: Array, learning_rate: float, meter: CostMeter
    ) -> None:
        """`offsets` are subtracted from the signals. See `CostEstimator.removable_offsets`."""
        mean, variance = self.get_signal_moments()
        horizon, mean = 1 / (1 - gamma), mean - offsets
        self._gamma, self._offsets, self._mean_values = gamma, offsets, mean * horizon
        self._scale = np.sqrt(horizon * variance)
        self._scale = np.where(self._scale > 0, self._scale, 1.0)
        weights = np.append(1, -lambdas) * self._scale
        # The signal of a lower bound is a bonus, and may be far larger than the reward.
        weights /= np.abs(weights[np.append(True, meter.signs < 0)]).max()
        self._objective_weights = self._to_tensor(weights)
        min_values = np.append(-np.inf, meter.compute_min_values(horizon))
        self._min_values = self._to_tensor((min_values - self._mean_values) / self._scale - 0.1)
        self._learning_rate = learning_rate

    def create_batch(self, windows: Transitions, mask: Array, meter: CostMeter) -> Batch:
        """Sum each window's discounted signals. See `ReplayBuffer.sample_windows`."""
        (policy,) = self._policy
        cost_signals, cost_discounts = meter.compute_signals(windows.costs, windows.dones)
        signals = np.dstack([windows.rewards, cost_signals]) - self._offsets
        step_discounts = self._gamma * np.dstack([np.ones_like(windows.rewards), cost_discounts])
        returns, discounts = np.zeros(signals.shape[1:]), np.ones(signals.shape[1:])
        for step_signals, step_discount, is_included in zip(
            signals, step_discounts, mask[..., None], strict=True
        ):
            returns += discounts * step_signals * is_included
            discounts *= np.where(is_included, step_discount, 1)
        discounts[windows.terminated] = 0
        returns -= (1 - discounts) * self._mean_values
        return Batch(
            policy.features_extractor.encode_rows(self._to_tensor(windows.obs)),
            policy.head.encode_stored(self._to_tensor(windows.actions)),
            self._to_tensor(returns / self._scale),
            self._to_tensor(discounts),
            policy.features_extractor.encode_rows(self._to_tensor(windows.next_obs)),
        )

    @torch.inference_mode()
    def run_updates(self, batch: Batch, batch_size: int, policy_delay: int) -> None:
        """Take a step for each `batch_size` rows. They share one pass through the target networks."""
        head, targets = self._policy[0].head, self._compute_targets(batch)
        self.target_variance.lerp_(targets.var(dim=0), _VARIANCE_RATE)
        # With these, an error times its weight is the gradient of the weighted mean squared error.
        factors = self._loss_weights * (2 / (batch_size * targets.shape[1]))
        weights = factors / (self.target_variance + 1e-3)
        columns = (column.split(batch_size) for column in (batch.features, batch.encodings, targets))
        for features, encodings, target in zip(*columns, strict=True):
            errors = compute_values(self._critics, head, features, encodings) - target
            gradient = errors * weights
            self._critics.write_gradients(head.backpropagate_mix(gradient, encodings), self._critic_gradients)
            self.critic_optimizer.apply_gradients(self._learning_rate)
            self._update_index += 1
            if self._update_index % policy_delay == 0:
                self._update_actor(features)
        self.losses = (gradient * errors).mean(dim=(0, 1)) / factors
        rate = 1 - (1 - self._tau) ** math.ceil(len(targets) / batch_size)
        self._target_values.lerp_(self.critic_optimizer.values, rate)

    def _compute_targets(self, batch: Batch) -> Tensor:
        (policy,), features = self._policy, batch.next_features
        head, outputs = policy.head, policy.mask_outputs(self._actor.compute_outputs(features)[0], features)
        encodings = head.encode_outputs(outputs)
        values = compute_values(self._target_critics, head, features, encodings).clamp_(min=self._min_values)
        if len(values) == 1:
            return torch.addcmul(batch.returns, batch.discounts, values[0])
        # One critic supplies every signal: the one with the lower Lagrangian value.
        indices = (values * self._get_objective_weights(features)).sum(dim=2).min(dim=0).indices
        return torch.addcmul(batch.returns, batch.discounts, values[indices, torch.arange(len(indices))])

    def _update_actor(self, features: Tensor) -> None:
        """Descend the output penalty minus the first critic's mean Lagrangian value."""
        (policy,), outputs = self._policy, self._actor.compute_outputs(features)
        weights = self._get_objective_weights(features) / -len(features)
        gradient = policy.head.compute_output_gradient(
            self._first_critic, features, policy.mask_outputs(outputs[0], features), weights
        )
        gradient = gradient.add(outputs, alpha=2 * _OUTPUT_PENALTY / outputs.numel())
        self._actor.write_gradients(gradient, self._actor_gradients)
        self.actor_optimizer.apply_gradients(self._learning_rate * compute_actor_rate_factor(policy.head))

    def _get_objective_weights(self, features: Tensor) -> Tensor:
        """Return a weight for each signal, or a row of them for each row of `features`."""
        return self._objective_weights

    def _to_tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self.target_variance.device)


def _get_actor_layers(parameters: Iterable[Tensor]) -> list[Layer]:
    """`parameters` alternates between the weight and the bias of each `nn.Linear`."""
    tensors = [parameter.detach() for parameter in parameters]
    return [Layer(w.T[None], b[None, None]) for w, b in zip(tensors[::2], tensors[1::2], strict=True)]


def _get_critic_layers(parameters: Iterable[Tensor], count: int | None = None) -> list[Layer]:
    """`parameters` has each weight, then each bias. `count` selects the first critics."""
    tensors = [parameter.detach()[:count] for parameter in parameters]
    return list(map(Layer, tensors[: len(tensors) // 2], tensors[len(tensors) // 2 :]))
