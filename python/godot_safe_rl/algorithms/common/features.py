"""Observation normalisation inside the policy, so that it is saved and shipped with the weights."""

from collections.abc import Iterable
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

from godot_safe_rl.algorithms.common.outliers import clip_outliers

CLIP = 10.0
"""A normalised observation is clipped to this many standard deviations."""
PEAK = 1.12
"""The value that an entry's maximum maps to before sharpening. Its 16th power is about 6."""
_CHUNK_VALUES = 1 << 19
# With fewer entries, a layer of 64 has units enough to shape each one. With more, tripling it is too slow.
_SHARPENED_SIZES = range(32, 257)


class NormalisedFeatures(BaseFeaturesExtractor):
    """Flattens observations, and scales each entry by the mean and spread seen in training.

    The statistics change only in `update_statistics`, between rollouts.
    """

    count: torch.Tensor
    mean: torch.Tensor
    variance: torch.Tensor
    gain: torch.Tensor
    spread = 1.0
    """An entry's standard deviation once it is scaled."""
    outputs_per_entry = 1

    def __init__(self, observation_space: spaces.Space[Any]) -> None:
        size = get_flattened_obs_dim(observation_space)
        super().__init__(observation_space, self.outputs_per_entry * size)
        self._keys = list(observation_space) if isinstance(observation_space, spaces.Dict) else None
        self.register_buffer("count", torch.zeros(()))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.zeros(size))
        self.register_buffer("gain", torch.ones(size))

    def forward(self, observations: Any) -> torch.Tensor:
        return self.encode_rows(self.flatten_observations(observations))

    def update_statistics(self, observations: Any) -> None:
        self.update_from_rows(self.flatten_observations(observations))

    def encode_rows(self, rows: torch.Tensor) -> torch.Tensor:
        return (rows - self.mean).mul_(self.gain).clamp_(-CLIP, CLIP)

    def update_from_rows(self, rows: torch.Tensor) -> None:
        self._merge_rows(clip_outliers(rows))

    def _merge_rows(self, rows: torch.Tensor) -> None:
        """Merge flattened observations into the statistics (Chan et al. 1979)."""
        for batch in rows.split(max(1, _CHUNK_VALUES // len(self.mean))):
            mean = batch.mean(dim=0)
            variance = (batch - mean).square_().mean(dim=0)
            self.count += len(batch)
            batch_weight = len(batch) / self.count
            shift = mean - self.mean
            self.variance += (
                batch_weight * (variance - self.variance) + batch_weight * (1 - batch_weight) * shift.square()
            )
            self.mean += batch_weight * shift
        self.gain.copy_(
            torch.where(self._find_continuous_entries(), self.spread * self.variance.rsqrt(), 1.0)
        )

    def _find_continuous_entries(self) -> torch.Tensor:
        # An entry that has not varied, beyond rounding, is left unscaled.
        has_varied = self.variance > 1e-10 * self.mean.square() + 1e-16
        # So is a flag, whose variance is p(1 − p). Scaled, a rare one would dominate the features.
        is_flag = torch.isclose(self.variance, self.mean * (1 - self.mean), rtol=1e-3, atol=0)
        return has_varied & ~is_flag

    def flatten_observations(self, observations: Any) -> torch.Tensor:
        parts = [observations] if self._keys is None else [observations[key] for key in self._keys]
        flat = [part.reshape(len(part), -1) for part in parts]
        return flat[0] if len(flat) == 1 else torch.cat(flat, dim=1)


class SharpenedFeatures(NormalisedFeatures):
    """Adds the 4th and the 16th power of each entry's position in its training range.

    On a sensor that reads closeness, a hit and a near miss differ only in the last few percent of the range.
    A network takes millions of steps to find that edge by itself.
    """

    low: torch.Tensor
    high: torch.Tensor
    stretch: torch.Tensor
    spread = 0.5
    outputs_per_entry = 3

    def __init__(self, observation_space: spaces.Space[Any]) -> None:
        super().__init__(observation_space)
        for name in ("low", "high", "stretch"):
            self.register_buffer(name, torch.zeros_like(self.mean))

    def encode_rows(self, rows: torch.Tensor) -> torch.Tensor:
        position = (rows - self.low).mul_(self.stretch).clamp_(-PEAK, PEAK)
        fourth = position.square_().square_()
        return torch.cat([super().encode_rows(rows), fourth, fourth.square().square_()], dim=1)

    def _merge_rows(self, rows: torch.Tensor) -> None:
        low, high = rows.aminmax(dim=0)
        self.low.copy_(torch.minimum(low, self.low) if self.count else low)
        self.high.copy_(torch.maximum(high, self.high) if self.count else high)
        super()._merge_rows(rows)
        self.stretch.copy_(torch.where(self._find_continuous_entries(), PEAK / (self.high - self.low), 0.0))


def has_sharpened_features(state_keys: Iterable[str]) -> bool:
    return any(key.endswith("features_extractor.stretch") for key in state_keys)


def select_features_extractor(space: spaces.Space[Any]) -> type[NormalisedFeatures]:
    parts = space.values() if isinstance(space, spaces.Dict) else [space]
    size = sum(spaces.flatdim(part) for part in parts if isinstance(part, spaces.Box))
    return SharpenedFeatures if size in _SHARPENED_SIZES else NormalisedFeatures
