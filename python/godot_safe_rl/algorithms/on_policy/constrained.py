"""The base of the constrained on-policy algorithms: their callback and their default networks."""

import math
from collections.abc import Iterator
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback, CallbackList
from stable_baselines3.common.preprocessing import is_image_space
from torch import nn

from godot_safe_rl.algorithms.common.constrained_model import get_env_budgets, resolve_budgets
from godot_safe_rl.algorithms.common.features import (
    NormalisedFeatures,
    SharpenedFeatures,
    select_features_extractor,
)
from godot_safe_rl.algorithms.common.vec_env import get_reward_scale
from godot_safe_rl.algorithms.on_policy.buffer import CostRolloutBuffer
from godot_safe_rl.algorithms.on_policy.callback import LagrangianCallback
from godot_safe_rl.algorithms.on_policy.exploration import add_exploration_bonus
from godot_safe_rl.algorithms.on_policy.masked_policy import select_policy_class
from godot_safe_rl.algorithms.on_policy.rollouts import CostRolloutAlgorithm
from godot_safe_rl.constraints.budget import to_threshold
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_ROLLOUT_STEPS = 2048
_MINIBATCH_COUNT = 8


def compute_cosine_decay(progress_remaining: float) -> float:
    """From 1 to 0.01. Step sizes decay by this factor, so that the policy and λ converge together."""
    return max(0.01, math.sin(math.pi / 2 * progress_remaining) ** 2)


def compute_learning_rate(progress_remaining: float) -> float:
    """The default schedule."""
    return 3e-3 * compute_cosine_decay(progress_remaining)


def compute_sharpened_learning_rate(progress_remaining: float) -> float:
    """The default schedule with `SharpenedFeatures`, which triple the first layer's fan-in."""
    return compute_learning_rate(progress_remaining) / 3


def compute_rollout_sizes(env: Any, n_steps: int | None, batch_size: int | None) -> tuple[int, int]:
    """Return `n_steps` and `batch_size`, with defaults that depend on the agent count."""
    agent_count = getattr(env, "num_envs", 1)
    n_steps = n_steps or max(_ROLLOUT_STEPS // agent_count, 32) // _MINIBATCH_COUNT * _MINIBATCH_COUNT
    return n_steps, batch_size or max(2, n_steps * agent_count // _MINIBATCH_COUNT)


class ConstrainedAlgorithm(CostRolloutAlgorithm):
    """A subclass constructs its SB3 base without building the model, then calls `_init_constraints`."""

    unsaved_attributes = ("_selects_device", "_action_bounds")
    state_dict_attributes = ("critics", "lagrangian")

    def _init_constraints(
        self, callback: LagrangianCallback, device: torch.device | str, build: bool
    ) -> None:
        if self.rollout_buffer_class not in (None, CostRolloutBuffer):
            raise UsageError(
                f"rollout_buffer_class is {self.rollout_buffer_class}, but {type(self).__name__} needs its "
                "own, which stores the costs. Leave the argument out."
            )
        self.rollout_buffer_class = CostRolloutBuffer
        self._selects_device = device == "auto"
        self.lagrangian, self.constraints = callback, callback.constraints
        self._was_given_threshold = self.constraints.has_budgets
        if self.env is not None and not self._was_given_threshold and (budgets := get_env_budgets(self.env)):
            self.constraints.set_budgets(budgets)
        self.cost_names = self.constraints.multiplier.cost_names
        if build:
            self.policy_kwargs = self._get_default_policy_kwargs() | self.policy_kwargs
            extractor_class = self.policy_kwargs.get("features_extractor_class")
            if self.learning_rate is compute_learning_rate and extractor_class is SharpenedFeatures:
                self.learning_rate = compute_sharpened_learning_rate
            self.build_model()

    def build_model(self) -> None:
        if self._selects_device and not self._has_image_observations():
            self.device = torch.device("cpu")
        self.policy_class = select_policy_class(self.policy_class, self.observation_space, self.action_space)
        super().build_model()
        if isinstance(self.policy.features_extractor, NormalisedFeatures):
            # A constant observation normalises to 0, where a ReLU with no bias has no gradient.
            for layer in self.policy.mlp_extractor.modules():
                if isinstance(layer, nn.Linear):
                    nn.init.constant_(layer.bias, 0.1)
        self._build_critics(self.cost_names)

    def prepare_callback(self, callback: BaseCallback) -> BaseCallback:
        if user_callback := next(_find_lagrangian_callbacks(callback), None):
            self._replace_callback(user_callback)
        else:
            callback = CallbackList([self.lagrangian, callback])
            callback.model = self
            self.lagrangian.init_callback(self)
        resolve_budgets(self, self.constraints)
        if self.constraints.multiplier.cost_names != self.cost_names:
            self._build_critics(self.constraints.multiplier.cost_names)
        return callback

    def _replace_callback(self, callback: LagrangianCallback) -> None:
        """Use the callback's settings, and the model's own for whatever the callback was not given."""
        old, new = self.constraints, callback.constraints
        if new is old:
            return
        if self._was_given_threshold and old.budgets and new.budgets and set(old.budgets) != set(new.budgets):
            raise UsageError(
                f"The model's constraint_threshold is {to_threshold(old.budgets)}, but its callback's is "
                f"{to_threshold(new.budgets)}. Give it in one place."
            )
        new.total_costs, new.multiplier.is_solved = dict(old.total_costs), old.multiplier.is_solved
        if old.has_budgets and not new.has_budgets:
            new.set_budgets(old.budgets)
        if new.multiplier.initial_values is None and callback.n_calls == 0:
            new.multiplier.inherit_values(old.multiplier)
        self.lagrangian, self.constraints = callback, new

    def _compute_lagrangian_advantages(self) -> Array:
        buffer, lambdas = self.rollout_buffer, self.constraints.multiplier.values / get_reward_scale(self)
        advantages = buffer.advantages - buffer.cost_advantages @ lambdas
        return add_exploration_bonus(self, advantages, self.constraints.compute_overshoot())

    def _has_image_observations(self) -> bool:
        space = self.observation_space
        return any(map(is_image_space, space.values() if isinstance(space, spaces.Dict) else [space]))

    def _get_default_policy_kwargs(self) -> dict[str, Any]:
        defaults: dict[str, Any] = {}
        if "optimizer_class" not in self.policy_kwargs:
            defaults["optimizer_kwargs"] = {"eps": 1e-5, "fused": True}
        builtin_classes = self.policy_aliases["MlpPolicy"], self.policy_aliases["MultiInputPolicy"]
        if self.policy_class in builtin_classes and not self._has_image_observations():
            defaults |= {"activation_fn": nn.ReLU, "log_std_init": -0.5}
            if "features_extractor_kwargs" not in self.policy_kwargs:
                defaults["features_extractor_class"] = select_features_extractor(self.observation_space)
        return defaults


def _find_lagrangian_callbacks(callback: BaseCallback) -> Iterator[LagrangianCallback]:
    if isinstance(callback, LagrangianCallback):
        yield callback
    elif isinstance(callback, CallbackList):
        for child in callback.callbacks:
            yield from _find_lagrangian_callbacks(child)
