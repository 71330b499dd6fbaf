"""The off-policy actor, and the critics with a head for the reward and for each cost."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import preprocess_obs
from stable_baselines3.common.utils import obs_as_tensor
from torch import Tensor, nn

from godot_safe_rl.algorithms.common.feature_mask import FeatureMask
from godot_safe_rl.algorithms.common.features import NormalisedFeatures
from godot_safe_rl.algorithms.common.sb3_adapter import ExtensiblePolicy
from godot_safe_rl.algorithms.off_policy.action_heads import ActionHead, create_action_head
from godot_safe_rl.specs.step import Array, Obs

_OUTPUT_GAIN = 0.1


class ActorPolicy(ExtensiblePolicy):
    """A ReLU network on normalised observations: the network that a policy file holds."""

    features_extractor: NormalisedFeatures

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        features_extractor_class: type[NormalisedFeatures],
        net_arch: Sequence[int] = (64, 64),
    ) -> None:
        super().__init__(observation_space, action_space, features_extractor_class, squash_output=False)
        self.features_extractor = features_extractor_class(observation_space)
        self.head = create_action_head(action_space)
        self.mask_outputs = FeatureMask(observation_space, action_space, self.features_extractor).mask_outputs
        sizes = [self.features_extractor.features_dim, *net_arch, self.head.output_size]
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))
        with torch.no_grad():
            self.linear_layers[-1].weight.mul_(_OUTPUT_GAIN)
            self.linear_layers[-1].bias.zero_()

    @property
    def linear_layers(self) -> list[nn.Linear]:
        return [layer for layer in self.layers if isinstance(layer, nn.Linear)]

    def forward(self, features: Tensor) -> Tensor:
        *hidden_layers, output_layer = self.layers
        hidden = features
        for layer in hidden_layers:
            hidden = layer(hidden).relu_()
        return self.mask_outputs(output_layer(hidden), features)

    def compute_features(self, obs: Obs) -> Tensor:
        features: Tensor = self.features_extractor(self._preprocess(obs))
        return features

    def flatten_observations(self, obs: Obs) -> Array:
        """Return the float32 rows that the replay buffer stores, and `features_extractor` takes."""
        return self.features_extractor.flatten_observations(self._preprocess(obs)).cpu().numpy()

    def predict_actions(self, observation: Any, deterministic: bool) -> Tensor:
        features = self.features_extractor(preprocess_obs(observation, self.observation_space))
        stored = self.head.select_actions(self(features), None if deterministic else 0.0)
        return torch.as_tensor(np.asarray(self.head.to_env_actions(stored.cpu().numpy())))

    def _preprocess(self, obs: Obs) -> Any:
        return preprocess_obs(obs_as_tensor(obs, self.device), self.observation_space)


class CriticEnsemble(nn.Module):
    """The parameters of independent Q networks with layer normalisation, which an `Mlp` evaluates."""

    def __init__(
        self, feature_size: int, head: ActionHead, signal_count: int, width: int, count: int
    ) -> None:
        super().__init__()
        sizes = [feature_size + head.critic_input_size, width, width, signal_count * head.value_count]
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for input_size, output_size in pairwise(sizes):
            bound = 1 / math.sqrt(input_size)
            self.weights.append(torch.empty(count, input_size, output_size).uniform_(-bound, bound))
            self.biases.append(torch.empty(count, 1, output_size).uniform_(-bound, bound))
        with torch.no_grad():
            self.weights[-1].mul_(_OUTPUT_GAIN)
            self.biases[-1].zero_()
