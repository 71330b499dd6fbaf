"""Collect on-policy rollouts with costs, and evaluate them with a critic for each cost."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.utils import explained_variance, obs_as_tensor
from stable_baselines3.common.vec_env import VecEnv
from torch import Tensor

from godot_safe_rl.algorithms.common.constrained_model import ConstrainedModel
from godot_safe_rl.algorithms.common.features import NormalisedFeatures
from godot_safe_rl.algorithms.common.threads import limit_threads
from godot_safe_rl.algorithms.common.vec_env import step_arrays
from godot_safe_rl.algorithms.on_policy import networks
from godot_safe_rl.algorithms.on_policy.buffer import CostRolloutBuffer
from godot_safe_rl.algorithms.on_policy.critics import Critics
from godot_safe_rl.constraints.budget import select_costs
from godot_safe_rl.specs.step import Array, Obs, select_rows

_CHUNK_ROWS = 1024
# With fewer weight_count, a thread saves no time, and stalls the others whenever a process takes its core.
_WEIGHTS_PER_THREAD = 50_000


class Batch(NamedTuple):
    """A rollout as tensors, with a row for each active step."""

    obs: Any
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    values: Tensor
    """Standardised, like the returns, with a column for the reward and for each cost."""
    returns: Tensor

    def select_rows(self, rows: Tensor) -> "Batch":
        return Batch(*(_select_column_rows(column, rows) for column in self))


class CostRolloutAlgorithm(ConstrainedModel, OnPolicyAlgorithm):
    """Replaces SB3's rollout loop. Each step runs only the actor, and the critics run once per rollout."""

    rollout_buffer: CostRolloutBuffer
    critics: Critics
    cost_names: list[str]

    def _build_critics(self, names: list[str]) -> None:
        """Create a critic and a buffer column for each named cost."""
        optimizer = self.policy.optimizer
        parameters = optimizer.param_groups[0]["params"]
        old_critics = getattr(self, "critics", None)
        self.cost_names = names
        self.rollout_buffer.n_costs = len(names)
        self.critics = Critics(self.policy.value_net, len(names)).to(self.device)
        if old_critics is not None:
            old_critics.hook_handle.remove()
            self.critics.mean[0], self.critics.spread[0] = old_critics.mean[0], old_critics.spread[0]
            for _ in old_critics.parameters():
                optimizer.state.pop(parameters.pop(), None)
        parameters.extend(self.critics.parameters())

    def collect_rollouts(
        self, env: VecEnv, callback: BaseCallback, rollout_buffer: RolloutBuffer, n_rollout_steps: int
    ) -> bool:
        assert isinstance(rollout_buffer, CostRolloutBuffer)
        self.policy.set_training_mode(False)
        internals = self.internals
        if internals.update_count == 0:
            self._update_observation_statistics(internals.last_obs)
        rollout_buffer.reset()
        callback.on_rollout_start()
        # Idle PyTorch workers spin, which would take cores from the games.
        with limit_threads(1):
            for n_steps in range(n_rollout_steps):
                if (
                    self.use_sde
                    and (n_steps % self.sde_sample_freq if self.sde_sample_freq > 0 else n_steps) == 0
                ):
                    self.policy.reset_noise(env.num_envs)
                previous = internals.last_obs, internals.episode_starts
                with torch.inference_mode():
                    actions = networks.sample_actions(self.policy, self._to_tensor(previous[0])).cpu().numpy()
                actions = actions.reshape(env.num_envs, *self.action_space.shape or ())
                rollout_buffer.restore_pending_actions(actions, previous[1])
                clipped_actions = self._clip_actions(actions)
                step, infos = step_arrays(env, clipped_actions, self.cost_names)
                # Callbacks read these from `locals`, under SB3's names.
                new_obs, rewards, dones = step.obs, step.rewards, step.dones
                costs = select_costs(step.costs, self.cost_names, env.num_envs)
                self.num_timesteps += int(np.count_nonzero(step.active))
                internals.set_last_step(new_obs, dones)
                callback.update_locals(locals())
                if not callback.on_step():
                    return False
                if final_infos := [extra for index, extra in step.extras.items() if dones[index]]:
                    internals.record_episodes(final_infos)
                rollout_buffer.add_step(*previous, actions, step, costs)

        with self._limit_update_threads():
            self._evaluate_rollout(rollout_buffer, new_obs)
        callback.update_locals(locals())
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        if not self.rollout_buffer.active.any():
            return
        self.policy.set_training_mode(True)
        self.internals.update_learning_rate(self.policy.optimizer)
        with self._limit_update_threads():
            self._update_networks()
            self._update_observation_statistics(self.rollout_buffer.observations)
        values, returns = self.rollout_buffer.values.ravel(), self.rollout_buffer.returns.ravel()
        self.logger.record("train/explained_variance", explained_variance(values, returns))
        self.logger.record("train/n_updates", self.internals.update_count, exclude="tensorboard")
        if hasattr(self.policy, "log_std"):
            self.logger.record("train/std", self.policy.log_std.exp().mean().item())

    @abstractmethod
    def _update_networks(self) -> None:
        """Improve the policy and the critics from the rollout."""

    def _limit_update_threads(self) -> AbstractContextManager[None]:
        weight_count = sum(parameter.numel() for parameter in self.policy.parameters())
        return limit_threads(max(1, weight_count // _WEIGHTS_PER_THREAD))

    def _create_batch(self, advantages: Array) -> Batch:
        """Update the critics' scale from the rollout's returns, and return the rollout as tensors."""
        buffer = self.rollout_buffer
        returns = self._flatten_steps(np.dstack([buffer.returns, buffer.cost_returns]))
        self.critics.update_scale(returns)
        return Batch(
            self._to_tensor(buffer.observations),
            self._flatten_steps(buffer.actions),
            self._flatten_steps(buffer.log_probs),
            self._flatten_steps(advantages),
            self.critics.standardise_values(
                self._flatten_steps(np.dstack([buffer.values, buffer.cost_values]))
            ),
            self.critics.standardise_values(returns),
        )

    def _iterate_minibatches(self, batch: Batch, epochs: int, size: int) -> Iterator[Batch]:
        for _ in range(epochs):
            self.internals.update_count += 1
            yield from map(
                batch.select_rows, torch.randperm(len(batch.returns), device=self.device).split(size)
            )

    def _step_optimizer(self, loss: Tensor, parameters: list[Tensor] | None = None) -> None:
        """Take one gradient step on `parameters`, or by default on all."""
        optimizer = self.policy.optimizer
        optimizer.zero_grad()
        loss.backward(inputs=parameters)
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], self.max_grad_norm, foreach=True)
        optimizer.step()

    def _flatten_steps(self, array: Array) -> Tensor:
        """Return the active steps of a steps × agents array, as rows."""
        return torch.as_tensor(array[self.rollout_buffer.active], dtype=torch.float32, device=self.device)

    @torch.no_grad()
    def _evaluate_rollout(self, buffer: CostRolloutBuffer, last_obs: Obs) -> None:
        estimator = self.constraints.estimator
        # Unlearning an offset would take longer than learning the values again.
        self.critics.reset_values(torch.as_tensor(estimator.has_offset_jumped, device=self.device))
        states = buffer.collect_states(last_obs)
        actions = torch.as_tensor(buffer.actions, device=self.device).flatten(0, 1)
        values, log_probs = [], []
        for start in range(0, len(actions) + self.n_envs + buffer.truncated.sum(), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            obs = self._to_tensor(select_rows(states, rows))
            actor, critic = networks.extract_features(self.policy, obs)
            values.append(self.critics.compute_values(self.policy.mlp_extractor.forward_critic(critic)))
            if len(chunk_actions := actions[rows]):
                acted = slice(len(chunk_actions))
                evaluation = networks.evaluate_actions(
                    self.policy, select_rows(obs, acted), actor[acted], chunk_actions
                )
                log_probs.append(evaluation.log_probs)
        buffer.log_probs = torch.cat(log_probs).cpu().numpy().reshape(buffer.rewards.shape)
        measurement = estimator.meter.measure_rollout(buffer.costs, buffer.dones)
        buffer.compute_advantages(torch.cat(values).cpu().numpy(), measurement, estimator.removable_offsets)

    def _update_observation_statistics(self, obs: Obs) -> None:
        """Update the observation statistics. Before an update, that would invalidate its ratios."""
        for extractor in {self.policy.pi_features_extractor, self.policy.vf_features_extractor}:
            if isinstance(extractor, NormalisedFeatures):
                extractor.update_statistics(
                    networks.preprocess_observations(self.policy, self._to_tensor(obs))
                )

    def _to_tensor(self, obs: Obs) -> Any:
        return obs_as_tensor(obs, self.device)

    def _clip_actions(self, actions: Array) -> Array:
        if not isinstance(self.action_space, spaces.Box):
            return actions
        if self.policy.squash_output:
            return self.policy.unscale_action(actions)
        return actions.clip(self.action_space.low, self.action_space.high)


def _select_column_rows(column: Any, rows: Tensor) -> Any:
    if isinstance(column, dict):
        return {key: _select_column_rows(values, rows) for key, values in column.items()}
    return column.index_select(0, rows)
