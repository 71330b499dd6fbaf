"""Averages image observations down to a few cells, so that a small network can learn from them."""

import math
from typing import NamedTuple

import numpy as np

from godot_safe_rl.specs.interface import Interface, ObservationSpec
from godot_safe_rl.specs.step import Array, Obs

_MAX_CHANNELS = 4


class ImagePooling(NamedTuple):
    """Maps bytes to `row_weights` @ image @ `column_weights`, with values from 0 to 1."""

    row_weights: Array
    """cell rows × pixel rows."""
    column_weights: Array
    """(pixel columns × channels) × (cell columns × channels)."""

    @classmethod
    def from_spec(cls, spec: ObservationSpec, resolution: int) -> "ImagePooling":
        """Channels are interleaved, as in Godot's `Image`, also if the declared size starts with them."""
        *frame_counts, height, width, channel_count = _get_interleaved_shape(spec.size)
        row_weights = np.kron(np.eye(math.prod(frame_counts)), _compute_area_weights(height, resolution))
        column_weights = np.kron(_compute_area_weights(width, resolution).T, np.eye(channel_count)) / 255
        return cls(row_weights.astype(np.float32), column_weights.astype(np.float32))

    @property
    def output_size(self) -> int:
        return len(self.row_weights) * int(self.column_weights.shape[1])

    def pool_images(self, images: Array) -> Array:
        pixels = images.reshape(len(images), self.row_weights.shape[1], len(self.column_weights))
        cells: Array = self.row_weights @ pixels.astype(np.float32) @ self.column_weights
        return cells.reshape(len(images), self.output_size)


class ObservationPooling:
    """Pools each image of `interface` to at most `resolution` × `resolution` cells. With None, none."""

    def __init__(self, interface: Interface, resolution: int | None) -> None:
        self.poolings = {
            spec.name: ImagePooling.from_spec(spec, resolution)
            for spec in interface.observations
            if spec.is_image and resolution
        }
        observations = tuple(
            ObservationSpec(name=spec.name, size=(self.poolings[spec.name].output_size,))
            if spec.name in self.poolings
            else spec
            for spec in interface.observations
        )
        self.pooled_interface = interface.model_copy(update={"observations": observations})

    def pool_observations(self, obs: Obs) -> Obs:
        if isinstance(obs, dict):
            return obs | {name: pooling.pool_images(obs[name]) for name, pooling in self.poolings.items()}
        return next(iter(self.poolings.values())).pool_images(obs) if self.poolings else obs


def _get_interleaved_shape(size: tuple[int, ...]) -> tuple[int, ...]:
    if len(size) > 2 and size[-1] <= _MAX_CHANNELS:
        return size
    if len(size) > 2 and size[-3] <= _MAX_CHANNELS:
        return (*size[:-3], *size[-2:], size[-3])
    return (*size, 1)


def _compute_area_weights(pixel_count: int, resolution: int) -> Array:
    """Return cells × pixels: the fraction of each cell that each pixel covers."""
    edges = np.linspace(0, pixel_count, min(resolution, pixel_count) + 1)
    coverage: Array = np.diff((edges[:, None] - np.arange(pixel_count)).clip(0, 1), axis=0)
    coverage /= coverage.sum(axis=1, keepdims=True)
    return coverage
