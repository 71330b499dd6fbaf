"""TD3's updates for conditioned networks. Any stored step can train any preset."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy
from godot_safe_rl.algorithms.off_policy.replay import Transitions
from godot_safe_rl.algorithms.off_policy.updates import Batch, Updater
from godot_safe_rl.algorithms.presets.conditioning import Conditioning
from godot_safe_rl.constraints.meter import CostMeter
from godot_safe_rl.specs.step import Array

_LEVEL_STD = 0.3
"""Training on nearby λ values makes the policy respond at once when the controller changes λ."""


class ConditionedUpdater(Updater):
    """Trains `actor`: a copy of `policy` that shares its feature extractor, and also takes a condition."""

    def __init__(
        self, policy: ActorPolicy, conditioning: Conditioning, width: int, critic_count: int, tau: float
    ) -> None:
        extractor = policy.features_extractor
        actor = copy.deepcopy(policy, {id(extractor): extractor})
        actor.layers[0] = nn.Linear(
            extractor.features_dim + conditioning.size,
            policy.linear_layers[0].out_features,
            device=policy.device,
        )
        super().__init__(actor, conditioning.cost_count, width, critic_count, tau)
        self.actor, self.conditioning = actor, conditioning.to(policy.device)
        self.import_actor(policy)

    @torch.no_grad()
    def import_actor(self, policy: ActorPolicy) -> None:
        """Make the actor equal to `policy` under every condition."""
        for layer, source in zip(self.actor.linear_layers, policy.linear_layers, strict=True):
            layer.weight.zero_()[:, : source.in_features] = source.weight
            layer.bias.copy_(source.bias)

    @torch.no_grad()
    def export_actor(self, policy: ActorPolicy, condition: Array) -> None:
        """Make `policy` equal to the actor under `condition`, which becomes part of the first bias."""
        for layer, source in zip(policy.linear_layers, self.actor.linear_layers, strict=True):
            layer.weight.copy_(source.weight[:, : layer.in_features])
            layer.bias.copy_(source.bias)
        condition_weight = self.actor.linear_layers[0].weight[:, -len(condition) :]
        policy.linear_layers[0].bias.add_(condition_weight @ self._to_tensor(condition))

    def prepare_updates(
        self, gamma: float, lambdas: Array, offsets: Array, learning_rate: float, meter: CostMeter
    ) -> None:
        self._meter = _GroupMeter([t.estimator.meter for t in self.conditioning.get_group_trackers()])
        super().prepare_updates(gamma, lambdas, offsets, learning_rate, self._meter)
        self._signed_scale = self._to_tensor(np.append(self._scale[0], -self._scale[1:]))

    def create_batch(self, windows: Transitions, mask: Array, meter: CostMeter) -> Batch:
        batch = super().create_batch(windows, mask, self._meter)
        conditions = self.conditioning.sample_conditions(len(batch.features), _LEVEL_STD)
        return batch._replace(
            features=torch.cat([batch.features, conditions], dim=1),
            next_features=torch.cat([batch.next_features, conditions], dim=1),
        )

    def _get_objective_weights(self, features: Tensor) -> Tensor:
        lambdas = self.conditioning.decode_lambdas(features)
        weights = nn.functional.pad(lambdas, (1, 0), value=1).mul_(self._signed_scale)
        # With equal norms, the rows of a tight budget do not dominate the actor's gradient.
        return weights.mul_(self._objective_weights.norm() / weights.norm(dim=1, keepdim=True))


class _GroupMeter(CostMeter):
    """Computes each row's signals with the meter of its group. It measures no rollouts."""

    def __init__(self, meters: list[CostMeter]) -> None:
        self._meters, self.signs = meters, meters[0].signs

    def compute_signals(self, costs: Array, dones: Array) -> tuple[Array, Array]:
        signals, discounts = np.empty((2, *costs.shape))
        for index, meter in enumerate(self._meters):
            rows = np.s_[:, index :: len(self._meters)]
            signals[rows], discounts[rows] = meter.compute_signals(costs[rows], dones[rows])
        return signals, discounts

    def compute_min_values(self, horizon: float) -> Array:
        min_values: Array = np.min([meter.compute_min_values(horizon) for meter in self._meters], axis=0)
        return min_values
