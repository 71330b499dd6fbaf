"""Reads costs from the infos of a `VecEnv` that has no array interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

from godot_safe_rl.constraints.infos import CostReader, Infos
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_readers: WeakKeyDictionary[VecEnv, CostReader] = WeakKeyDictionary()


def prepare_env(env: VecEnv, step_count: int) -> None:
    """Prepare to read the costs of the next `step_count` agent-steps."""
    _get_reader(env).require_names_within(step_count)
    for instance in env.unwrapped.envs if isinstance(env.unwrapped, DummyVecEnv) else []:
        # A wrapper would change the type of the user's `envs[i]`.
        if not isinstance(instance.step, _InfoCopyingStep):
            vars(instance)["step"] = _InfoCopyingStep(instance.step)


def read_env_costs(env: VecEnv, infos: Infos, names: Sequence[str]) -> dict[str, Array]:
    for info, reset_info in zip(infos, getattr(env.unwrapped, "reset_infos", []), strict=False):
        if reset_info is info or "TimeLimit.truncated" in reset_info:
            raise UsageError(
                "The environment returns the same info dict from step() and reset(), so the VecEnv loses "
                "the cost of each episode's last step. Return a new dict from step()."
            )
    return _get_reader(env).read_costs(infos, names)


def _get_reader(env: VecEnv) -> CostReader:
    return _readers.setdefault(env.unwrapped, CostReader())


@dataclass(frozen=True)
class _InfoCopyingStep:
    """`DummyVecEnv` copies a step's info only after the reset that follows it, which may have changed it."""

    step: Callable[[Any], Any]

    def __call__(self, action: Any) -> Any:
        *outcome, info = self.step(action)
        return *outcome, {key: dict(value) if key == "costs" else value for key, value in info.items()}
