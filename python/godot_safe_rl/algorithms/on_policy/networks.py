"""Fast forward passes through an SB3 policy. For a small network, its own methods spend most of their time
building and validating `torch.distributions` objects.
"""

import math
from typing import Any, NamedTuple

import torch
from stable_baselines3.common.distributions import DiagGaussianDistribution, Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from torch import Tensor, nn

from godot_safe_rl.algorithms.common.sb3_adapter import get_action_distribution
from godot_safe_rl.algorithms.on_policy.masked_policy import MaskedPolicy

_HALF_LOG_TAU = 0.5 * math.log(math.tau)


def preprocess_observations(policy: ActorCriticPolicy, obs: Any) -> Any:
    return preprocess_obs(obs, policy.observation_space, policy.normalize_images)


def extract_features(policy: ActorCriticPolicy, obs: Any) -> tuple[Tensor, Tensor]:
    """Return the inputs of the actor and of the critics."""
    features = policy.extract_features(obs)
    return features if isinstance(features, tuple) else (features, features)


def get_actor_layers(policy: ActorCriticPolicy) -> list[nn.Linear]:
    modules = [*policy.mlp_extractor.policy_net, policy.action_net]
    return [module for module in modules if isinstance(module, nn.Linear)]


def sample_actions(policy: ActorCriticPolicy, obs: Any) -> Tensor:
    latent = policy.mlp_extractor.forward_actor(
        policy.pi_features_extractor(preprocess_observations(policy, obs))
    )
    if type(policy.action_dist) is not DiagGaussianDistribution:
        return _compute_distribution(policy, latent, obs).sample()
    mean = policy.action_net(latent)
    return torch.addcmul(mean, torch.randn_like(mean), policy.log_std.exp())


class ActionEvaluation(NamedTuple):
    log_probs: Tensor
    entropy: Tensor
    mean: Tensor | None
    """The means, if the policy is a plain Gaussian."""


def evaluate_actions(
    policy: ActorCriticPolicy, obs: Any, actor_features: Tensor, actions: Tensor
) -> ActionEvaluation:
    """Return each action's log-probability, and the policy's mean entropy."""
    latent = policy.mlp_extractor.forward_actor(actor_features)
    if type(policy.action_dist) is DiagGaussianDistribution:
        mean = policy.action_net(latent)
        deviations = mean - actions
        log_normaliser = policy.log_std.sum() + _HALF_LOG_TAU * mean.shape[1]
        log_probs = torch.addmv(
            log_normaliser, deviations * deviations, (-2 * policy.log_std).exp(), beta=-1, alpha=-0.5
        )
        return ActionEvaluation(log_probs, log_normaliser + 0.5 * mean.shape[1], mean)
    distribution = _compute_distribution(policy, latent, obs)
    log_probs = distribution.log_prob(actions.flatten() if policy.action_space.shape == () else actions)
    entropy = distribution.entropy()
    return ActionEvaluation(log_probs, (-log_probs if entropy is None else entropy).mean(), None)


def _compute_distribution(policy: ActorCriticPolicy, latent: Tensor, obs: Any) -> Distribution:
    if isinstance(policy, MaskedPolicy):
        return policy.compute_distribution(latent, obs)
    return get_action_distribution(policy, latent)
