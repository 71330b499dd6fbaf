"""Forward and backward passes of small ReLU networks, without autograd.

At these sizes, recording and walking autograd's graph takes longer than the arithmetic.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

_NORM_EPSILON = 1e-5
_backpropagate_relu = torch.ops.aten.threshold_backward.default
_backpropagate_norm = torch.ops.aten.native_layer_norm_backward.default


class Layer(NamedTuple):
    """The parameters of one layer, or their gradients, for each network of an ensemble."""

    weight: Tensor
    """networks × inputs × outputs."""
    bias: Tensor
    """networks × 1 × outputs."""


class Mlp:
    """Evaluates an ensemble as batched products. Tensors are networks × rows × values.

    The backward methods differentiate the latest call of `compute_outputs`.
    """

    def __init__(self, layers: Sequence[Layer], *, has_layer_norm: bool) -> None:
        self._layers, self._has_layer_norm = layers, has_layer_norm
        self._transposed_weights = [layer.weight.mT for layer in layers]
        self._inputs: list[Tensor] = []
        self._norm_arguments: list[tuple[Tensor, tuple[int], Tensor, Tensor]] = []

    def compute_outputs(self, inputs: Tensor) -> Tensor:
        """`inputs` is rows × values, and is the same for each network."""
        *hidden_layers, output_layer = self._layers
        x = inputs.expand(len(output_layer.weight), -1, -1)
        self._inputs, self._norm_arguments = [x], []
        for weight, bias in hidden_layers:
            x = torch.baddbmm(bias, x, weight)
            if self._has_layer_norm:
                shape = (x.shape[2],)
                normalised, mean, inverse_std = torch.native_layer_norm(x, shape, None, None, _NORM_EPSILON)
                self._norm_arguments.append((x, shape, mean, inverse_std))
                x = normalised
            self._inputs.append(x.relu_())
        # Transposed, because BLAS is several times slower for a product with few columns.
        return torch.baddbmm(output_layer.bias.mT, self._transposed_weights[-1], x.mT).mT

    def write_gradients(self, output_gradient: Tensor, gradients: Sequence[Layer]) -> None:
        """Overwrite `gradients` with those of the parameters."""
        for inputs, gradient, (weight, bias) in zip(
            self._inputs, self._backpropagate(output_gradient), gradients, strict=True
        ):
            if gradient is output_gradient:
                weight.mT.copy_(torch.bmm(gradient.mT, inputs))
            else:
                torch.bmm(inputs.mT, gradient, out=weight)
            torch.sum(gradient, dim=1, keepdim=True, out=bias)

    def compute_input_gradient(self, output_gradient: Tensor, count: int) -> Tensor:
        """Return the gradient of the last `count` inputs."""
        weight = self._layers[0].weight[:, -count:]
        return torch.bmm(weight, self._backpropagate(output_gradient)[0].mT).mT

    def _backpropagate(self, gradient: Tensor) -> list[Tensor]:
        """Return the gradient of each linear layer's output."""
        gradients = [gradient]
        for index in range(len(self._layers) - 1, 0, -1):
            gradient = torch.bmm(gradient, self._transposed_weights[index])
            gradient = _backpropagate_relu(gradient, self._inputs[index], 0)
            if self._has_layer_norm:
                arguments = self._norm_arguments[index - 1]
                gradient = _backpropagate_norm(gradient, *arguments, None, None, (True, False, False))[0]
            gradients.append(gradient)
        return gradients[::-1]
