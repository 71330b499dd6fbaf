"""The forward pass of a policy, in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.specs.step import Array, Obs

Actor = Callable[[Obs], Array]
Activation = Literal["relu", "tanh"]


@dataclass(frozen=True)
class Scaler:
    mean: Array
    gain: Array
    clip: float

    def scale_rows(self, rows: Array) -> Array:
        scaled: Array = rows - self.mean
        scaled *= self.gain
        return scaled.clip(-self.clip, self.clip, out=scaled)


@dataclass(frozen=True)
class Network:
    """A multilayer perceptron, in float32."""

    normalisation: Scaler
    sharpening: Scaler | None
    layers: Sequence[tuple[Array, Array]]
    """Each layer's weight, of shape (inputs, outputs), and bias."""
    activation: Activation

    def compute_outputs(self, rows: Array) -> Array:
        x = self.normalisation.scale_rows(rows)
        if self.sharpening:
            fourth_power = np.square(np.square(self.sharpening.scale_rows(rows)))
            x = np.hstack([x, fourth_power, np.square(np.square(fourth_power))])
        *hidden_layers, (output_weight, output_bias) = self.layers
        for weight, bias in hidden_layers:
            x = x @ weight + bias
            x = np.maximum(x, 0) if self.activation == "relu" else np.tanh(x)
        outputs: Array = x @ output_weight + output_bias
        return outputs


class NetworkActor:
    """Maps a batch of observations to actions: sampled with `rng`, or the distribution's mode without one."""

    def __init__(
        self, network: Network, pooling: ObservationPooling, std: Array, rng: np.random.Generator | None
    ) -> None:
        self._network, self._std, self._rng = network, std, rng
        self._pooling = pooling
        self._interface = interface = pooling.pooled_interface
        self._observation_names = [observation.name for observation in interface.observations]
        self._action_bounds = interface.get_action_bounds()

    def __call__(self, obs: Obs) -> Array:
        obs = self._pooling.pool_observations(obs)
        parts = [obs[name] for name in self._observation_names] if isinstance(obs, dict) else [obs]
        rows = np.concatenate([part.reshape(len(part), -1) for part in parts], 1, dtype=np.float32)
        outputs = self._network.compute_outputs(rows)
        if self._interface.is_discrete:
            return self._select_discrete(outputs, self._interface.find_allowed_outputs(obs))
        # `Interface.to_action_rows` applies the mask to the scores of a mixed action.
        return self._select_continuous(outputs)

    def _select_continuous(self, means: Array) -> Array:
        actions = means
        if self._rng is not None:
            actions = means + self._std * self._rng.standard_normal(means.shape, np.float32)
        return to_float32(actions.clip(-self._action_bounds, self._action_bounds))

    def _select_discrete(self, logits: Array, is_allowed: Array | None) -> Array:
        if self._rng is not None:
            # The argmax of the logits plus Gumbel noise is a sample from their softmax.
            logits = logits + self._rng.gumbel(size=logits.shape)
        return self._interface.select_choices(logits, is_allowed)


def to_float32(values: object) -> Array:
    return np.array(values, dtype=np.float32)
