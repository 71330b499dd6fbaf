"""SOAP (Vyas et al. 2024) on one flat buffer: AdamW, in an `Eigenbasis` for each large weight matrix."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from godot_safe_rl.algorithms.off_policy.eigenbasis import Eigenbasis

_BETAS = 0.9, 0.99
_EPSILON = 1e-8
_PROJECTED_SIZES = range(16, 257)
"""Row and column counts. A larger matrix takes too long to project, and gets plain AdamW."""
_COVARIANCE_INTERVAL, _BASIS_INTERVAL = 4, 64


def flatten_parameters(parameters: Sequence[nn.Parameter]) -> Tensor:
    """Make each parameter a view of one new buffer, and return that buffer."""
    buffer = nn.utils.parameters_to_vector(parameters).detach()
    nn.utils.vector_to_parameters(buffer, parameters)
    return buffer


class FlatSoap:
    """`param_groups` and `state_dict` have `torch.optim.AdamW`'s layout, so they are saved in the same way.

    The bases are not saved: the first step after a load estimates them again.
    """

    def __init__(self, parameters: Iterable[nn.Parameter], weight_decay: float) -> None:
        parameters = list(parameters)
        self.param_groups = [{"params": parameters}]
        self._shapes = [parameter.shape for parameter in parameters]
        self._weight_decay, self._step_count = weight_decay, 0
        self.values = flatten_parameters(parameters)
        self._gradient, self._mean, self._mean_square = self.values.new_zeros(3, len(self.values))
        self.gradients = self._split_buffer(self._gradient)
        """A tensor for each parameter, which the caller fills and `apply_gradients` overwrites."""
        self._reset_bases()

    def apply_gradients(self, learning_rate: float) -> None:
        self._project_gradients()
        self._step_count += 1
        mean_correction, square_correction = (1 - beta**self._step_count for beta in _BETAS)
        std_correction = math.sqrt(square_correction)
        self._mean.lerp_(self._gradient, 1 - _BETAS[0])
        self._mean_square.lerp_(self._gradient.square_(), 1 - _BETAS[1])
        std = torch.sqrt(self._mean_square, out=self._gradient).add_(_EPSILON * std_correction)
        direction = torch.div(self._mean, std, out=self._gradient)
        for index, basis in self._bases.items():
            basis.restore_matrix(self.gradients[index])
        self.values.mul_(1 - learning_rate * self._weight_decay)
        self.values.add_(direction, alpha=-learning_rate * std_correction / mean_correction)

    def state_dict(self) -> dict[str, Any]:
        step, means = torch.tensor(float(self._step_count)), self._split_buffer(self._mean.clone())
        for index, basis in self._bases.items():
            basis.restore_matrix(means[index])
        moments = zip(means, self._split_buffer(self._mean_square), strict=True)
        return {
            "state": {
                index: {"step": step, "exp_avg": mean, "exp_avg_sq": mean_square}
                for index, (mean, mean_square) in enumerate(moments)
            }
        }

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        """SB3 passes `strict`. A parameter that has taken no step may have no state."""
        self._reset_bases()
        for index, saved in state["state"].items():
            self._step_count = int(saved["step"])
            self._split_buffer(self._mean)[index].copy_(saved["exp_avg"])
            self._split_buffer(self._mean_square)[index].copy_(saved["exp_avg_sq"])

    def _reset_bases(self) -> None:
        self._basis_age = 0
        self._bases = {
            index: Eigenbasis(gradient)
            for index, gradient in enumerate(self.gradients)
            if gradient.ndim > 1 and all(size in _PROJECTED_SIZES for size in gradient.shape[-2:])
        }

    def _project_gradients(self) -> None:
        for index, basis in self._bases.items():
            if self._basis_age % _COVARIANCE_INTERVAL == 0:
                basis.add_gradient(self.gradients[index])
            if self._basis_age % _BASIS_INTERVAL == 0:
                mean = self._split_buffer(self._mean)[index]
                basis.restore_matrix(mean)
                basis.update_vectors()
                basis.project_matrix(mean)
            basis.project_matrix(self.gradients[index])
        self._basis_age += 1

    def _split_buffer(self, buffer: Tensor) -> list[Tensor]:
        parts = buffer.split([shape.numel() for shape in self._shapes])
        return [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
