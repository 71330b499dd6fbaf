"""The only module that uses private attributes of Stable-Baselines3. It gives them public names."""

import sys
from collections import deque
from typing import Any, ClassVar

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.common.type_aliases import MaybeCallback
from torch import Tensor
from torch.optim import Optimizer

from godot_safe_rl.specs.step import Array


class ModelInternals:
    """The training state of any SB3 model."""

    def __init__(self, model: BaseAlgorithm) -> None:
        self._model = model

    @property
    def last_obs(self) -> Any:
        return self._model._last_obs

    @property
    def episode_starts(self) -> Array:
        assert self._model._last_episode_starts is not None, "the env has not been reset"
        return self._model._last_episode_starts

    @property
    def total_steps(self) -> int:
        """The step count at which the current `learn` call ends."""
        return self._model._total_timesteps

    @property
    def progress_remaining(self) -> float:
        return self._model._current_progress_remaining

    @property
    def update_count(self) -> int:
        return self._model._n_updates

    @update_count.setter
    def update_count(self, count: int) -> None:
        self._model._n_updates = count

    def set_last_step(self, obs: Any, episode_starts: Array) -> None:
        self._model._last_obs, self._model._last_episode_starts = obs, episode_starts

    def request_reset(self) -> None:
        """Make the next `learn` reset the env."""
        self._model._last_obs = None

    def reset_env(self) -> None:
        env = self._model.get_env()
        assert env is not None
        self.set_last_step(env.reset(), np.ones(env.num_envs, dtype=bool))

    def start_learning(self, step_count: int, callback: MaybeCallback, *options: Any) -> BaseCallback:
        """Do what SB3's `learn` does first. `options` are its remaining arguments, but `log_interval`."""
        return self._model._setup_learn(step_count, callback, *options)[1]

    def record_episodes(self, final_infos: list[dict[str, Any]]) -> None:
        self._model._update_info_buffer(final_infos, np.ones(len(final_infos), dtype=bool))

    def restore_episodes(self, episodes: list[dict[str, float]]) -> None:
        self._model.ep_info_buffer = deque(episodes, self._model._stats_window_size)
        self._model.ep_success_buffer = deque(maxlen=self._model._stats_window_size)

    def update_learning_rate(self, optimizer: Optimizer) -> None:
        self._model._update_learning_rate(optimizer)


class ExtensibleAlgorithm(BaseAlgorithm):
    """Forwards SB3's private extension points to public ones. It must precede the SB3 class in the MRO."""

    unsaved_attributes: ClassVar[tuple[str, ...]] = ()
    state_dict_attributes: ClassVar[tuple[str, ...]] = ()
    """Attributes that `save` stores through their `state_dict`."""
    continues_schedule = False
    """Whether `learn` resumes an interrupted call, so that schedules span the earlier steps too."""
    schedule_end = sys.maxsize
    """The step count at which schedules end, if that is before `learn` does."""

    @property
    def internals(self) -> ModelInternals:
        return ModelInternals(self)

    def build_model(self) -> None:
        """Create the networks and buffers. `load` calls this too."""
        super()._setup_model()  # type: ignore[safe-super]

    def prepare_callback(self, callback: BaseCallback) -> BaseCallback:
        """Return the callback that `learn` should use, given the user's initialised `callback`."""
        return callback

    def _setup_learn(self, total_timesteps: int, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        result = super()._setup_learn(total_timesteps, *args, **kwargs)
        self._schedule_start = 0 if self.continues_schedule else self.num_timesteps
        return result

    def _update_current_progress_remaining(self, num_timesteps: int, total_timesteps: int) -> None:
        """Measure progress within this `learn` call. SB3 would count the steps of earlier calls too."""
        start, total_timesteps = self._schedule_start, min(total_timesteps, self.schedule_end)
        if start:
            # From the rollout's start, so that a call of a single rollout also learns.
            num_timesteps = max(start, num_timesteps - getattr(self, "n_steps", 0) * self.n_envs)
        super()._update_current_progress_remaining(num_timesteps - start, max(1, total_timesteps - start))

    def _setup_model(self) -> None:
        self.build_model()

    def _init_callback(self, callback: MaybeCallback, progress_bar: bool = False) -> BaseCallback:
        return self.prepare_callback(super()._init_callback(callback, progress_bar))

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), *self.unsaved_attributes]

    def _get_torch_save_params(self) -> tuple[list[str], list[str]]:
        state_dicts, tensors = super()._get_torch_save_params()
        return [*state_dicts, *self.state_dict_attributes], tensors


class ExtensiblePolicy(BasePolicy):
    def predict_actions(self, observation: Any, deterministic: bool) -> Tensor:
        raise NotImplementedError

    def _predict(self, observation: Any, deterministic: bool = False) -> Tensor:
        return self.predict_actions(observation, deterministic)


def get_action_distribution(policy: ActorCriticPolicy, latent: Tensor) -> Distribution:
    return policy._get_action_dist_from_latent(latent)
