"""How the actor's outputs become actions, and how the critics evaluate them."""

import math
from typing import Any, Protocol

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from godot_safe_rl.algorithms.common.masking import FORBIDDEN_LOGIT
from godot_safe_rl.algorithms.off_policy.mlp import Mlp
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_MAX_JOINT_CHOICES = 64
_EPSILON_EXPONENT = 3.5
"""Converts a noise scale to the probability of a uniform choice: 1 in random play, and 6% while exploring."""
_TEMPERATURE = 0.007
"""The weight of a discrete policy's entropy, in units of the reward's value."""


class ActionHead(Protocol):
    """An action has three forms: the actor's `outputs`, the `stored` action, and the critics' `encoding`."""

    output_size: int
    critic_input_size: int
    """The part of the encoding that is an input of the critics."""
    value_count: int
    """The critics' outputs for each signal, which `mix_values` combines."""

    def select_actions(self, outputs: Tensor, noise_scale: float | None) -> Tensor:
        """Return stored actions. A `noise_scale` of None gives the mode, and 1 nearly uniform actions."""

    def to_env_actions(self, stored: Array) -> Array: ...

    def encode_stored(self, stored: Tensor) -> Tensor: ...

    def encode_outputs(self, outputs: Tensor) -> Tensor: ...

    def mix_values(self, values: Tensor, encoding: Tensor) -> Tensor:
        """Reduce critics × rows × (signals · `value_count`) to critics × rows × signals."""

    def backpropagate_mix(self, gradient: Tensor, encoding: Tensor) -> Tensor:
        """Given the gradient of the result of `mix_values`, return that of its `values`."""

    def compute_output_gradient(
        self, critic: Mlp, features: Tensor, outputs: Tensor, weights: Tensor
    ) -> Tensor:
        """Differentiate the loss, the values times `weights`, by `outputs`. `critic` is one network."""


def compute_values(critics: Mlp, head: ActionHead, features: Tensor, encoding: Tensor) -> Tensor:
    """Return critics × rows × signals."""
    inputs = torch.cat([features, encoding], dim=1) if head.critic_input_size else features
    return head.mix_values(critics.compute_outputs(inputs), encoding)


class ContinuousHead:
    """A deterministic action in [−1, 1], which is mapped to the space's bounds."""

    value_count = 1

    def __init__(self, space: spaces.Box) -> None:
        self._space = space
        self.output_size = self.critic_input_size = space.low.size

    def select_actions(self, outputs: Tensor, noise_scale: float | None) -> Tensor:
        actions = outputs.clamp(-1, 1)
        return (
            actions.add_(torch.randn_like(actions), alpha=noise_scale).clamp_(-1, 1)
            if noise_scale
            else actions
        )

    def to_env_actions(self, stored: Array) -> Array:
        low, high = self._space.low, self._space.high
        actions: Array = (high + low) / 2 + stored.reshape(-1, *low.shape) * (high - low) / 2
        return actions.clip(low, high)

    def encode_stored(self, stored: Tensor) -> Tensor:
        return stored

    def encode_outputs(self, outputs: Tensor) -> Tensor:
        return outputs.clamp(-1, 1)

    def mix_values(self, values: Tensor, encoding: Tensor) -> Tensor:
        return values

    def backpropagate_mix(self, gradient: Tensor, encoding: Tensor) -> Tensor:
        return gradient

    def compute_output_gradient(
        self, critic: Mlp, features: Tensor, outputs: Tensor, weights: Tensor
    ) -> Tensor:
        values = compute_values(critic, self, features, self.encode_outputs(outputs))
        gradient = critic.compute_input_gradient(weights.expand_as(values).contiguous(), self.output_size)[0]
        # An output beyond a bound keeps only a gradient that moves it back.
        return gradient * ((outputs.abs() < 1) | (outputs * gradient > 0))


class DiscreteHead:
    """A softmax for each discrete action. The critics have an output for each combination of choices.

    Beyond `_MAX_JOINT_CHOICES` combinations, the actions form groups, and the groups' values are added.
    """

    critic_input_size = 0

    def __init__(self, space: spaces.Space[Any], sizes: list[int]) -> None:
        self._space, self._sizes, self.output_size = space, sizes, sum(sizes)
        self._groups: list[list[int]] = [[]]
        for index, size in enumerate(sizes):
            if self._groups[-1] and size * self._count_choices(self._groups[-1]) > _MAX_JOINT_CHOICES:
                self._groups.append([])
            self._groups[-1].append(index)
        self._choice_counts = list(map(self._count_choices, self._groups))
        self.value_count = sum(self._choice_counts)

    def select_actions(self, outputs: Tensor, noise_scale: float | None) -> Tensor:
        parts = outputs.split(self._sizes, dim=1)
        if noise_scale is None:
            return torch.stack([part.argmax(dim=1) for part in parts], dim=1).float()
        epsilon = noise_scale**_EPSILON_EXPONENT
        uniforms = [normalize((part > FORBIDDEN_LOGIT).float(), p=1) for part in parts]
        mixtures = [
            (1 - epsilon) * part.softmax(dim=1) + epsilon * uniform
            for part, uniform in zip(parts, uniforms, strict=True)
        ]
        return torch.cat([torch.multinomial(mixture, 1) for mixture in mixtures], dim=1).float()

    def to_env_actions(self, stored: Array) -> Array:
        choices = stored.astype(self._space.dtype).reshape(-1, *self._space.shape or ())
        actions: Array = choices + getattr(self._space, "start", 0)
        return actions

    def encode_stored(self, stored: Tensor) -> Tensor:
        choices = stored.long().unbind(dim=1)
        return self._join(
            [one_hot(choice, size).float() for choice, size in zip(choices, self._sizes, strict=True)]
        )

    def encode_outputs(self, outputs: Tensor) -> Tensor:
        return self._join([part.softmax(dim=1) for part in outputs.split(self._sizes, dim=1)])

    def mix_values(self, values: Tensor, encoding: Tensor) -> Tensor:
        return torch.sum(values.unflatten(2, (-1, self.value_count)) * encoding[:, None], dim=3)

    def backpropagate_mix(self, gradient: Tensor, encoding: Tensor) -> Tensor:
        return (gradient[..., None] * encoding[:, None]).flatten(2)

    def compute_output_gradient(
        self, critic: Mlp, features: Tensor, outputs: Tensor, weights: Tensor
    ) -> Tensor:
        values = critic.compute_outputs(features)[0].unflatten(1, (-1, self.value_count))
        objectives = (values * weights[..., None]).sum(dim=1).split(self._choice_counts, dim=1)
        joints, gradients = self.encode_outputs(outputs).split(self._choice_counts, dim=1), []
        for group, joint, objective in zip(self._groups, joints, objectives, strict=True):
            # The entropy makes the cost a continuous function of λ, so a mixture of routes can be held.
            objective = objective - _TEMPERATURE * weights[..., :1] * joint.clamp(min=1e-30).log()
            # A group's joint distribution is the softmax of the sums of its actions' outputs.
            gradient = joint * (objective - (joint * objective).sum(dim=1, keepdim=True))
            for position, index in enumerate(group):
                shape = self._count_choices(group[:position]), self._sizes[index], -1
                gradients.append(gradient.unflatten(1, shape).sum(dim=(1, 3)))
        return torch.cat(gradients, dim=1)

    def _count_choices(self, group: list[int]) -> int:
        return math.prod(self._sizes[index] for index in group)

    def _join(self, probabilities: list[Tensor]) -> Tensor:
        joints = []
        for first, *others in self._groups:
            joint = probabilities[first]
            for index in others:
                joint = (joint[:, :, None] * probabilities[index][:, None]).flatten(1)
            joints.append(joint)
        return torch.cat(joints, dim=1)


def create_action_head(space: spaces.Space[Any]) -> ActionHead:
    if isinstance(space, spaces.Box):
        return ContinuousHead(space)
    if isinstance(space, spaces.MultiBinary):
        return DiscreteHead(space, [2] * spaces.flatdim(space))
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return DiscreteHead(
            space, np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec).tolist()
        )
    raise UsageError(f"The action space is {space}. Use Box, Discrete, MultiDiscrete or MultiBinary.")
