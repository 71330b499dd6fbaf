"""Convert between an SB3 model and a policy file."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy, MultiInputActorCriticPolicy
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor
from torch import nn

from godot_safe_rl.algorithms.common.features import CLIP, PEAK, NormalisedFeatures, SharpenedFeatures
from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy
from godot_safe_rl.algorithms.on_policy.masked_policy import MaskedPolicy
from godot_safe_rl.algorithms.on_policy.networks import get_actor_layers
from godot_safe_rl.constraints.budget import Limit
from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import FLOAT32_MAX, Layer, Normalisation, Policy, select_format
from godot_safe_rl.specs.images import ObservationPooling
from godot_safe_rl.specs.interface import Interface

_ACTIVATIONS: dict[Any, Any] = {nn.ReLU: "relu", nn.Tanh: "tanh"}


class _Actor(NamedTuple):
    features: nn.Module
    layers: list[nn.Linear]
    activation: type[nn.Module]
    log_std: torch.Tensor | None
    """None for a deterministic or discrete actor."""


def convert_to_policy(model: BaseAlgorithm, interface: Interface, budgets: dict[str, Limit]) -> Policy:
    image_resolution = getattr(model.get_env(), "image_resolution", None)
    pooled_interface = ObservationPooling(interface, image_resolution).pooled_interface
    if reason := _find_unsupported_feature(model, pooled_interface):
        raise UsageError(f"A game cannot run this network: {reason}.")
    actor, sharpening = _get_actor(model), None
    if isinstance(features := actor.features, SharpenedFeatures):
        sharpening = Normalisation(mean=features.low.tolist(), gain=features.stretch.tolist(), clip=PEAK)
    *hidden_layers, output_layer = actor.layers
    scale = _get_output_scale(model)
    parameters: list[tuple[torch.Tensor, torch.Tensor]] = [
        (layer.weight, layer.bias) for layer in hidden_layers
    ]
    parameters.append((output_layer.weight * scale[:, None], output_layer.bias * scale))
    is_deterministic = actor.log_std is None and not interface.is_discrete
    return Policy(
        format=select_format(interface, sharpening, image_resolution),
        interface=interface,
        image_resolution=image_resolution,
        normalisation=_export_normalisation(model, pooled_interface),
        sharpening=sharpening,
        activation=_ACTIVATIONS[actor.activation],
        layers=[Layer(weight=weight.tolist(), bias=bias.tolist()) for weight, bias in parameters],
        std=[0.0] * (interface.output_size * is_deterministic)
        if actor.log_std is None
        else actor.log_std.exp().tolist(),
        action_mode="mean" if is_deterministic else "sampled",
        budgets=budgets,
        steps=model.num_timesteps,
    )


@torch.no_grad()
def load_policy_weights(model: BaseAlgorithm, policy: Policy) -> None:
    """The inverse of `convert_to_policy`, for a model with `NormalisedFeatures` and ReLU."""
    actor = _get_actor(model)
    shapes = [(len(layer.weight), len(layer.weight[0])) for layer in policy.layers]
    expected_shapes = [layer.weight.shape for layer in actor.layers]
    if (policy.activation, policy.normalisation.clip, shapes) != ("relu", CLIP, expected_shapes):
        raise UsageError(
            "The policy of --start-from is not the network that this run trains: "
            "64×64 ReLU on normalised observations, with the same --sharpen."
        )
    for layer, saved_layer in zip(actor.layers, policy.layers, strict=True):
        layer.weight.copy_(torch.tensor(saved_layer.weight))
        layer.bias.copy_(torch.tensor(saved_layer.bias))
    actor.layers[-1].weight.div_(_get_output_scale(model)[:, None])
    actor.layers[-1].bias.div_(_get_output_scale(model))
    if actor.log_std is not None and all(policy.std):
        actor.log_std.copy_(torch.tensor(policy.std).log())
    assert isinstance(actor.features, NormalisedFeatures)
    _load_normalisation(actor.features, policy)


def _get_actor(model: BaseAlgorithm) -> _Actor:
    network = model.policy
    if isinstance(network, ActorPolicy):
        return _Actor(network.features_extractor, network.linear_layers, nn.ReLU, None)
    assert isinstance(network, ActorCriticPolicy)
    layers, log_std = get_actor_layers(network), getattr(network, "log_std", None)
    return _Actor(network.pi_features_extractor, layers, network.activation_fn, log_std)


def _get_output_scale(model: BaseAlgorithm) -> torch.Tensor:
    """The off-policy actor's outputs are in [−1, 1], whatever the bounds of a game's action."""
    is_scaled = isinstance(model.policy, ActorPolicy) and isinstance(model.action_space, spaces.Box)
    return torch.tensor(
        getattr(model.action_space, "high", None) if is_scaled else [1.0], device=model.device
    )


def _load_normalisation(features: NormalisedFeatures, policy: Policy) -> None:
    """Set statistics that reproduce the policy's scaling, weighted by its training steps."""
    mean, gain = torch.tensor(policy.normalisation.mean), torch.tensor(policy.normalisation.gain)
    features.count.fill_(max(policy.steps, 1))
    features.mean.copy_(mean)
    features.gain.copy_(gain)
    # A gain of 1 marks a flag or a constant.
    flag_variance = (mean * (1 - mean)).clamp(min=0)
    features.variance.copy_(torch.where(gain == 1, flag_variance, (features.spread / gain).square()))
    if policy.sharpening and isinstance(features, SharpenedFeatures):
        low, stretch = torch.tensor(policy.sharpening.mean), torch.tensor(policy.sharpening.gain)
        features.low.copy_(low)
        features.stretch.copy_(stretch)
        features.high.copy_(torch.where(stretch > 0, low + policy.sharpening.clip / stretch, low))


def _find_unsupported_feature(model: BaseAlgorithm, interface: Interface) -> str | None:
    network, normaliser = model.policy, model.get_vec_normalize_env()
    if any(observation.is_image for observation in interface.observations):
        return "it observes images, and convolutions would be too slow in GDScript"
    if type(network) not in (ActorCriticPolicy, MultiInputActorCriticPolicy, MaskedPolicy, ActorPolicy):
        return f"{type(network).__name__} is not MlpPolicy or MultiInputPolicy"
    actor = _get_actor(model)
    features = type(actor.features)
    if features not in (NormalisedFeatures, SharpenedFeatures, FlattenExtractor, CombinedExtractor):
        return f"it has a features extractor of its own, {features.__name__}"
    if actor.activation not in _ACTIVATIONS:
        return f"its activation is {actor.activation.__name__}, and not ReLU or Tanh"
    if model.use_sde:
        return "it explores by gSDE"
    if normaliser and normaliser.norm_obs and issubclass(features, NormalisedFeatures):
        return "its observations are normalised twice. Give VecNormalize norm_obs=False"
    if (
        normaliser
        and normaliser.norm_obs
        and 0 < len(normaliser.norm_obs_keys or []) < sum(not o.is_mask for o in interface.observations)
    ):
        return "VecNormalize scales only some of its observations"
    return None


def _export_normalisation(model: BaseAlgorithm, interface: Interface) -> Normalisation:
    features, normaliser = _get_actor(model).features, model.get_vec_normalize_env()
    if isinstance(features, NormalisedFeatures):
        return Normalisation(mean=features.mean.tolist(), gain=features.gain.tolist(), clip=CLIP)
    if not (normaliser and normaliser.norm_obs):
        return Normalisation(
            mean=[0] * interface.input_size, gain=[1] * interface.input_size, clip=FLOAT32_MAX
        )
    statistics = normaliser.obs_rms
    # A mask is not normalised, and new statistics have mean 0 and variance 1.
    parts = (
        [RunningMeanStd(shape=o.size) if o.is_mask else statistics[o.name] for o in interface.observations]
        if isinstance(statistics, dict)
        else [statistics]
    )
    mean, variance = np.hstack([[part.mean.ravel(), part.var.ravel()] for part in parts])
    gain = 1 / np.sqrt(variance + normaliser.epsilon)
    return Normalisation(mean=mean.tolist(), gain=gain.tolist(), clip=normaliser.clip_obs)
