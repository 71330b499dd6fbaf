"""Applies the action mask to an off-policy actor, whose updates see only normalised features."""

from typing import Any

from gymnasium import spaces
from torch import Tensor

from godot_safe_rl.algorithms.common.features import CLIP, NormalisedFeatures
from godot_safe_rl.algorithms.common.masking import find_mask_columns, mask_logits


class FeatureMask:
    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        extractor: NormalisedFeatures,
    ) -> None:
        self._columns, self._extractor = find_mask_columns(observation_space, action_space), extractor

    def mask_outputs(self, outputs: Tensor, features: Tensor) -> Tensor:
        """`features` start with the result of the extractor's `encode_rows`, at its current statistics."""
        if (columns := self._columns) is None:
            return outputs
        # The normalised value of 0.5, kept inside the clipping range so that it separates 0 from 1.
        threshold = (0.5 - self._extractor.mean[columns]) * self._extractor.gain[columns]
        return mask_logits(outputs, features[..., columns] > threshold.clamp_(-CLIP / 2, CLIP / 2))
