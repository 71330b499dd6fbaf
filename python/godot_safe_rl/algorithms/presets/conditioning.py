"""The additional inputs that tell the actor and the critics which trade-off a row is for."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.specs.step import Array

_LAMBDA_OFFSET = 0.05
"""Added to λ ÷ its reference before the logarithm, so that λ = 0 has a finite input."""
_MIN_LEVEL = math.log(_LAMBDA_OFFSET)
_CURVE_LEVEL_RANGE = math.log(6)
"""The curve extends this far above the default preset's level."""


class Conditioning(nn.Module):
    """A condition is a preset's one-hot index, then a level for each cost: log(λ ÷ reference + offset).

    The index is needed because the signal of a share depends on its limit. Row i of any batch, and agent i,
    belong to group i modulo `group_count`. Each preset is a group, and the default preset is the first.
    With `has_curve`, a last group has the default's condition with one cost's level drawn at random.
    """

    reference_lambdas: Tensor

    def __init__(self, trackers: Sequence[ConstraintTracker], *, has_curve: bool) -> None:
        super().__init__()
        self._trackers, self.cost_count = trackers, len(trackers[0].budgets)
        self._preset_indices = np.array([*range(len(trackers)), *[0] * has_curve])
        self.size, self.group_count = len(trackers) + self.cost_count, len(self._preset_indices)
        self.register_buffer("reference_lambdas", torch.zeros(self.cost_count))

    def update_reference(self, *, follows_lambdas: bool) -> None:
        """Centre the levels on the current λ values: always with `follows_lambdas`, or else only once."""
        means = self.reference_lambdas.new_tensor(self._get_lambdas().mean(axis=0))
        is_updated = (self.reference_lambdas == 0) | follows_lambdas
        self.reference_lambdas.copy_(torch.where(is_updated, means, self.reference_lambdas))

    def get_preset_conditions(self) -> Array:
        """Return a row for each preset, at its current λ values."""
        reference = self.reference_lambdas.cpu().numpy()
        ratios = self._get_lambdas() / np.where(reference > 0, reference, 1)
        return np.hstack([np.eye(len(ratios)), np.log(ratios + _LAMBDA_OFFSET)])

    def get_curve_conditions(self, cost_indices: Array, fractions: Array) -> Array:
        """Return the default's condition with one level replaced in each row. A fraction of 0 is λ = 0."""
        conditions = np.tile(self.get_preset_conditions()[0], (len(fractions), 1))
        cells = np.arange(len(fractions)), len(self._trackers) + cost_indices
        max_levels = np.maximum(conditions[cells], 0) + _CURVE_LEVEL_RANGE
        conditions[cells] = _MIN_LEVEL + fractions * (max_levels - _MIN_LEVEL)
        return conditions

    def sample_conditions(self, row_count: int, level_std: float = 0.0) -> Tensor:
        """Return each row's condition, with Gaussian noise of `level_std` on its levels."""
        conditions = self.get_preset_conditions()[np.resize(self._preset_indices, row_count)]
        if self.group_count > len(self._trackers):
            curve_rows = conditions[len(self._trackers) :: self.group_count]
            cost_indices = np.random.randint(self.cost_count, size=len(curve_rows))
            curve_rows[:] = self.get_curve_conditions(cost_indices, np.random.rand(len(curve_rows)))
        levels = conditions[:, len(self._trackers) :]
        levels[:] = np.maximum(np.random.normal(levels, level_std), _MIN_LEVEL)
        return self.reference_lambdas.new_tensor(conditions)

    def decode_lambdas(self, features: Tensor) -> Tensor:
        """`features` end with their conditions."""
        return (features[:, -self.cost_count :].exp() - _LAMBDA_OFFSET) * self.reference_lambdas

    def get_group_trackers(self) -> list[ConstraintTracker]:
        return [self._trackers[index] for index in self._preset_indices]

    def _get_lambdas(self) -> Array:
        return np.array([tracker.multiplier.values for tracker in self._trackers])
