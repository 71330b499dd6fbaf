"""The schema of a policy file. See docs/runs.md for the format."""

import hashlib
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from godot_safe_rl.constraints.budget import Limit, parse_threshold
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.inference import Activation, Actor, Network, NetworkActor, Scaler, to_float32
from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.specs.interface import Interface

ActionMode = Literal["sampled", "mean"]

FLOAT32_MAX = 3.4e38
"""The largest 32-bit float, which as a `clip` disables clipping."""
_MAX_IMAGE_EXTENT = 8192
_Number = Annotated[float, Field(ge=-FLOAT32_MAX, le=FLOAT32_MAX)]


class _FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Layer(_FrozenModel):
    weight: list[list[_Number]]
    """A row for each output."""
    bias: list[_Number]


class Normalisation(_FrozenModel):
    """An observation x enters the network as clamp((x − mean)·gain, ±clip)."""

    mean: list[_Number]
    gain: list[_Number]
    clip: Annotated[_Number, Field(gt=0)]

    def create_scaler(self) -> Scaler:
        return Scaler(to_float32(self.mean), to_float32(self.gain), self.clip)


class Policy(_FrozenModel):
    """A multilayer perceptron. Its outputs are logits if every action is discrete, or else means."""

    format: Literal[1, 2, 3, 4, 5] = 2
    interface: Interface
    """An action mask or an action filter requires format 4."""
    image_resolution: Annotated[int, Field(ge=1, le=64)] | None = None
    """Images are averaged down to this many cells on each side. Requires format 5."""
    normalisation: Normalisation
    sharpening: Normalisation | None = None
    """A second scaling, whose 4th and 16th powers are additional inputs. Requires format 3."""
    activation: Activation = "relu"
    layers: list[Layer]
    std: list[_Number]
    """The Gaussian's standard deviation for each output. Empty if the outputs are logits."""
    action_mode: ActionMode = "sampled"
    budgets: dict[str, Limit]
    steps: int
    """The number of steps that these weights were trained for."""

    @model_validator(mode="after")
    def _validate_sizes(self) -> "Policy":
        extents = [extent for spec in self.interface.observations if spec.is_image for extent in spec.size]
        if self.image_resolution and max(extents, default=0) > _MAX_IMAGE_EXTENT:
            raise ValueError(
                f"an image has an extent of {max(extents)}, and the limit is {_MAX_IMAGE_EXTENT}"
            )
        input_count, output_count = (
            self.create_pooling().pooled_interface.input_size,
            self.interface.output_size,
        )
        widths = [
            3 * input_count if self.sharpening else input_count,
            *(len(layer.bias) for layer in self.layers),
        ]
        if not (
            self.layers
            and all(len(scaling.mean) == len(scaling.gain) == input_count for scaling in self._get_scalings())
            and widths[-1] == output_count
            and len(self.std) == (0 if self.interface.is_discrete else output_count)
            and all(
                len(layer.weight) == len(layer.bias) > 0 and all(len(row) == width for row in layer.weight)
                for layer, width in zip(self.layers, widths, strict=False)
            )
        ):
            raise ValueError(
                f"its sizes are inconsistent: the layer widths are {widths} "
                f"and std has {len(self.std)} values, "
                f"for {input_count} inputs and {output_count} outputs"
            )
        parse_threshold(self.budgets)
        return self

    @property
    def is_stochastic(self) -> bool:
        return self.action_mode == "sampled" and (not self.std or any(self.std))

    def create_pooling(self) -> ObservationPooling:
        return ObservationPooling(self.interface, self.image_resolution)

    def _get_scalings(self) -> list[Normalisation]:
        return [self.normalisation, self.sharpening] if self.sharpening else [self.normalisation]

    def compute_digest(self) -> str:
        """Hash everything that determines the actions, so that an audit matches only this policy."""
        settings = self.activation, self.action_mode, *(scaling.clip for scaling in self._get_scalings())
        digest = hashlib.sha256(repr(settings).encode())
        weights = [values for layer in self.layers for values in (layer.weight, layer.bias)]
        scales = [values for scaling in self._get_scalings() for values in (scaling.mean, scaling.gain)]
        for values in (*scales, self.std, *weights):
            digest.update(np.array(values, "<f4").tobytes())
        return digest.hexdigest()[:16]

    def validate_interface(self, game_interface: Interface) -> None:
        if self.interface.has_action_filter and not game_interface.has_action_filter:
            raise UsageError(
                "The policy was trained with filter_action(), but the game's controller has none."
            )
        if game_interface.matches(self.interface):
            return
        message = f"The policy is for {self.interface}, but the game has {game_interface}."
        button_names = {action.name for action in game_interface.actions if action.is_button}
        for action in self.interface.actions:
            if action.is_discrete and action.size == 1 and action.name in button_names:
                message += (
                    f" The discrete action {action.name!r} of size 1 is a button with 2 choices, and this "
                    "policy has an output only for 0. Train a new policy."
                )
        raise UsageError(message)

    def create_actor(self, rng: np.random.Generator) -> Actor:
        """Return a function from a batch of observations to actions in the interface's action space."""
        network = Network(
            self.normalisation.create_scaler(),
            self.sharpening.create_scaler() if self.sharpening else None,
            [(to_float32(layer.weight).T, to_float32(layer.bias)) for layer in self.layers],
            self.activation,
        )
        is_sampled = self.action_mode == "sampled"
        return NetworkActor(network, self.create_pooling(), to_float32(self.std), rng if is_sampled else None)


def select_format(
    interface: Interface, sharpening: Normalisation | None, image_resolution: int | None
) -> Literal[2, 3, 4, 5]:
    """Return the oldest format that has these features, so that only an addon that lacks one refuses."""
    if image_resolution:
        return 5
    if interface.has_action_mask or interface.has_action_filter:
        return 4
    return 3 if sharpening else 2
