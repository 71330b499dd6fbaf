"""An SB3 policy that never selects a choice that the action mask forbids."""

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import MultiInputActorCriticPolicy
from stable_baselines3.common.preprocessing import preprocess_obs
from torch import Tensor

from godot_safe_rl.algorithms.common.masking import has_masked_logits, mask_logits
from godot_safe_rl.specs.interface import ACTION_MASK


class MaskedPolicy(MultiInputActorCriticPolicy):
    """`MultiInputPolicy` for discrete actions, masked by the observation `action_mask`.

    The constrained algorithms select it themselves. Pass it to SB3's `PPO` as the policy. With
    `VecNormalize`, leave the mask out of `norm_obs_keys`.
    """

    def compute_distribution(self, latent: Tensor, obs: Any) -> Distribution:
        return self.action_dist.proba_distribution(
            mask_logits(self.action_net(latent), obs[ACTION_MASK].bool())
        )

    def get_distribution(self, obs: Any) -> Distribution:
        features = self.pi_features_extractor(
            preprocess_obs(obs, self.observation_space, self.normalize_images)
        )
        return self.compute_distribution(self.mlp_extractor.forward_actor(features), obs)

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[Tensor, Tensor, Tensor]:
        distribution = self.get_distribution(obs)
        actions = distribution.get_actions(deterministic)
        shaped_actions = actions.reshape(-1, *self.action_space.shape or ())
        return shaped_actions, self.predict_values(obs), distribution.log_prob(actions)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        distribution = self.get_distribution(obs)
        return self.predict_values(obs), distribution.log_prob(actions), distribution.entropy()


def select_policy_class(
    policy_class: Any, observation_space: spaces.Space[Any], action_space: spaces.Space[Any]
) -> Any:
    """Replace SB3's `MultiInputPolicy` if the spaces have masked logits."""
    is_replaced = policy_class is MultiInputActorCriticPolicy
    return (
        MaskedPolicy if is_replaced and has_masked_logits(observation_space, action_space) else policy_class
    )
