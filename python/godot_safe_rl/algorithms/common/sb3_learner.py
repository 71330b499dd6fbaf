"""The part of the `Learner` protocol that is the same for every SB3 model."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import KVWriter, Logger
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.common.features import NormalisedFeatures, SharpenedFeatures
from godot_safe_rl.algorithms.common.sb3_adapter import ModelInternals
from godot_safe_rl.algorithms.learner import TrainingObserver
from godot_safe_rl.constraints.budget import Budget, to_threshold
from godot_safe_rl.specs.step import Array, Obs
from godot_safe_rl.storage.checkpoint import Checkpoint
from godot_safe_rl.storage.penalty import resolve_penalty
from godot_safe_rl.storage.settings import Settings

_HYPERPARAMETERS: tuple[str, ...] = (
    "n_steps",
    "batch_size",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "ent_coef",
    "vf_coef",
)
_HYPERPARAMETERS += ("buffer_size", "steps_per_update", "policy_delay", "n_critics", "critic_width", "tau")


class Sb3Learner:
    """`callbacks` run on each rollout between `on_update_start` and `on_constraints_updated`."""

    def __init__(self, model: BaseAlgorithm, callbacks: Sequence[BaseCallback] = ()) -> None:
        self.model, self._callbacks = model, callbacks
        self._step_limit = sys.maxsize

    @property
    def step_count(self) -> int:
        return self.model.num_timesteps

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return get_hyperparameters(self.model)

    def limit_steps(self, step_count: int) -> None:
        self._step_limit = step_count

    def extend_training(self, audited_costs: Mapping[str, float]) -> None:
        """A learner that never reports convergence has nothing to prepare."""

    def postpone_convergence(self) -> None:
        """A learner with a fixed step count does not test for convergence."""

    def save_experience(self) -> Checkpoint | None:
        return None

    def load_experience(self, experience: Checkpoint) -> None:
        """An on-policy model has none."""

    def run_model(self, total_steps: int | None, observer: TrainingObserver) -> None:
        """Call the model's `learn`, and report its rollouts to `observer`."""
        learned_steps = self.step_count

        def start_rollout() -> None:
            nonlocal learned_steps
            learned_steps = self.step_count
            observer.on_rollout_start()
            if learned_steps >= self._step_limit:
                raise _StepLimitError

        self.model.set_logger(Logger(None, [_ScalarForwarder(observer)]))
        callbacks = [
            _RolloutHooks(start_rollout, observer.on_update_start),
            *self._callbacks,
            _RolloutHooks(lambda: None, observer.on_constraints_updated),
        ]
        remaining_steps: Any = None if total_steps is None else total_steps - self.step_count
        try:
            with suppress(_StepLimitError):
                self.model.learn(remaining_steps, callbacks, reset_num_timesteps=False)
        except BaseException:
            # A resumed run collects an interrupted rollout again.
            self.model.num_timesteps = learned_steps
            raise

    def compute_actions(self, obs: Obs) -> Array:
        normaliser = self.model.get_vec_normalize_env()
        return self.model.predict(normaliser.normalize_obs(obs) if normaliser else obs, deterministic=True)[0]

    def create_checkpoint(self, groups: Mapping[str, Mapping[str, Any]], state: dict[str, Any]) -> Checkpoint:
        """Add the counters, the recent episodes and the random state to an algorithm's own state."""
        state = {
            "steps": self.step_count,
            "updates": ModelInternals(self.model).update_count,
            **state,
            "episodes": list(self.model.ep_info_buffer or []),
            "numpy_random": np.random.get_state(),
        }
        arrays = {
            group: {
                name: value.cpu().numpy() if torch.is_tensor(value) else value
                for name, value in values.items()
            }
            for group, values in {**groups, "random": {"torch": torch.get_rng_state()}}.items()
        }
        return Checkpoint.from_groups(arrays, state)

    def restore_counters(self, checkpoint: Checkpoint) -> None:
        """The inverse of `create_checkpoint`. Format 1 has no episodes and no random state."""
        state, internals = checkpoint.state, ModelInternals(self.model)
        self.model.num_timesteps, internals.update_count = max(0, int(state["steps"])), int(state["updates"])
        if "numpy_random" in state:
            internals.restore_episodes(
                [{key: float(item[key]) for key in "rl"} for item in state["episodes"]]
            )
            torch.set_rng_state(get_tensors(checkpoint, "random")["torch"])
            np.random.set_state(tuple(state["numpy_random"]))


def select_policy_alias(env: VecEnv) -> str:
    return "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"


def get_model_options(settings: Settings, budgets: Sequence[Budget]) -> dict[str, Any]:
    """Return the constructor arguments that every constrained model takes."""
    options = settings.get_algorithm_arguments()
    options.pop("image_resolution", None)
    options["policy_kwargs"] = {"net_arch": options.pop("net_arch")} if "net_arch" in options else {}
    options |= {"constraint_threshold": to_threshold(budgets), "seed": settings.seed}
    if not settings.is_constrained:
        weights = resolve_penalty(settings.penalty, [budget.name for budget in budgets])
        options |= {"lr_lambda": 0, "lagrange_lambda": weights}
    if settings.sharpen is not None:
        extractor_class = SharpenedFeatures if settings.sharpen else NormalisedFeatures
        options["policy_kwargs"]["features_extractor_class"] = extractor_class
    return options


def get_hyperparameters(model: BaseAlgorithm) -> dict[str, Any]:
    return {name: getattr(model, name) for name in _HYPERPARAMETERS if hasattr(model, name)}


def get_tensors(checkpoint: Checkpoint, group: str) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in checkpoint.get_group(group).items()}


def export_optimizer(optimizer: torch.optim.Optimizer, name: str) -> dict[str, Mapping[str, Any]]:
    """Return a checkpoint group for the Adam moments of each parameter."""
    return {f"{name}.{index}": moments for index, moments in optimizer.state_dict()["state"].items()}


def restore_optimizer(optimizer: torch.optim.Optimizer, checkpoint: Checkpoint, name: str) -> None:
    state = {}
    for index, parameter in enumerate(optimizer.param_groups[0]["params"]):
        if moments := get_tensors(checkpoint, f"{name}.{index}"):
            expected_shapes = {"step": (), "exp_avg": parameter.shape, "exp_avg_sq": parameter.shape}
            if {key: tensor.shape for key, tensor in moments.items()} != expected_shapes:
                raise ValueError(
                    f"{name}.{index} does not have the shape of its parameter, {parameter.shape}"
                )
            state[index] = moments
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})


class _StepLimitError(Exception):
    """Ends `learn` between two rollouts, where no callback can."""


class _RolloutHooks(BaseCallback):
    def __init__(self, start_hook: Callable[[], None], end_hook: Callable[[], None]) -> None:
        super().__init__()
        self._start_hook, self._end_hook = start_hook, end_hook

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        self._start_hook()

    def _on_rollout_end(self) -> None:
        self._end_hook()


class _ScalarForwarder(KVWriter):
    def __init__(self, observer: TrainingObserver) -> None:
        self._observer = observer

    def write(
        self, key_values: dict[str, Any], key_excluded: dict[str, tuple[str, ...]], step: int = 0
    ) -> None:
        tags = (tag for tag in key_values if "tensorboard" not in key_excluded[tag])
        self._observer.on_scalars(step, {tag: float(key_values[tag]) for tag in tags})

    def close(self) -> None:
        """The observer owns the output."""
