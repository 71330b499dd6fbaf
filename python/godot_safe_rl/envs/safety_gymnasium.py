"""Safety-Gymnasium's tasks as Gymnasium environments. See docs/safety-gymnasium.md."""

import copy
import sys
from functools import cache
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from types import SimpleNamespace
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec, load_env_creator

from godot_safe_rl.envs.fast_goal_task import FastGoalTask
from godot_safe_rl.errors import UsageError, suggest_name

_PINNED_VERSIONS = {"safety-gymnasium": "1.0.0", "mujoco": "2.3.3"}
_PACKAGES = [*map("==".join, _PINNED_VERSIONS.items()), "glfw", "imageio", "pyopengl", "pyyaml", "xmltodict"]
INSTALL_COMMAND = f"pip install --no-deps {' '.join(_PACKAGES)}"

_FLAT_SKYBOX = {"@type": "skybox", "@builtin": "flat", "@rgb1": "0.5 0.7 0.9", "@width": "8", "@height": "8"}


class SafetyGymWrapper(gym.Wrapper[Any, Any, Any, Any]):
    """Turns a `step` of six values into Gymnasium's five, with the cost as `info["cost"]`."""

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        values: Any = self.env.step(action)
        if len(values) != 6:
            raise UsageError(
                f"SafetyGymWrapper needs a step of 6 values, the third a cost, not {len(values)}."
            )
        obs, reward, cost, terminated, truncated, info = values
        return obs, reward, terminated, truncated, {**info, "cost": cost}


def make_safe_env(
    env_id: str = "SafetyPointGoal1-v0", *, quick: bool = True, **options: Any
) -> gym.Env[Any, Any]:
    """A Safety-Gymnasium task with its published observations.

    :param quick: Step a Goal task through `FastGoalTask`, unless it has a `config` of its own.
    :param options: The task's keyword arguments, such as `render_mode`.
    """
    tasks = _load_task_specs()
    if env_id not in tasks:
        raise UsageError(f"Safety-Gymnasium has no vector task {env_id!r}.{suggest_name(env_id, tasks)}")
    spec = tasks[env_id]
    env: Any = spec["entry_point"](**copy.deepcopy(spec["kwargs"]) | options)
    # TimeLimit publishes its limit only through a spec.
    env.spec = EnvSpec(env_id)
    if hasattr(env, "task"):
        _restore_observation_order(env.task)
    if quick and env_id.endswith(("Goal1-v0", "Goal2-v0")) and "config" not in options:
        FastGoalTask(env.task)
    return gym.wrappers.TimeLimit(SafetyGymWrapper(env), spec["max_episode_steps"])


class _HashableArray(np.ndarray[Any, Any]):
    """From Python 3.11, a dataclass's default must be hashable."""

    __hash__ = object.__hash__  # type: ignore[assignment]


@cache
def _load_task_specs() -> dict[str, dict[str, Any]]:
    """Return the task specs by id, from a private copy of the package that `sys.modules` does not keep."""
    try:
        is_installed = all(version(name) == pin for name, pin in _PINNED_VERSIONS.items())
    except PackageNotFoundError:
        is_installed = False
    if not is_installed:
        raise UsageError(
            f"These tasks need Safety-Gymnasium and its own MuJoCo, on Python 3.10 or 3.11: {INSTALL_COMMAND}"
        )
    original_modules = _pop_package_modules()
    try:
        return _import_task_specs()
    finally:
        _pop_package_modules()
        sys.modules.update(original_modules)


def _pop_package_modules() -> dict[str, Any]:
    names = [name for name in sys.modules if name.partition(".")[0] == "safety_gymnasium"]
    return {name: sys.modules.pop(name) for name in names}


def _import_task_specs() -> dict[str, dict[str, Any]]:
    """Import the package without the modules that Gymnasium 1.0 broke."""
    specs: list[dict[str, Any]] = []
    stub_modules: dict[str, Any] = {
        "vector": SimpleNamespace(),
        "wrappers": SimpleNamespace(),
        "tasks.safe_multi_agent.safe_mujoco_multi": SimpleNamespace(make_ma=None),
        "utils.registration": SimpleNamespace(make=None, register=lambda **spec: specs.append(spec)),
    }
    sys.modules.update({f"safety_gymnasium.{name}": module for name, module in stub_modules.items()})
    # The package also registers its tasks with Gymnasium, with entry points that Gymnasium 1.0 cannot make.
    original_register, gym.register = gym.register, lambda *_, **__: None
    try:
        package = import_module("safety_gymnasium")
    finally:
        gym.register = original_register

    colours = import_module("safety_gymnasium.assets.color").COLOR
    colours.update({name: colour.view(_HashableArray) for name, colour in colours.items()})
    # Every reset would decode the skybox images again, which takes 100 times as long as the rest of it.
    world: Any = import_module("safety_gymnasium.world")
    assets = world.yaml.safe_load(Path(package.__path__[0], "configs", "assets.yaml").read_bytes())
    assets["textures"]["skybox"] = _FLAT_SKYBOX
    world.yaml = SimpleNamespace(load=lambda *_, **__: assets, FullLoader=None)
    return {
        spec["id"]: spec | {"entry_point": load_env_creator(spec["entry_point"])}
        for spec in specs
        if "Vision-" not in spec["id"] and "Debug-" not in spec["id"]
    }


def _restore_observation_order(task: Any) -> None:
    """Gymnasium 1.0 sorts the parts of the observation by name, which permutes the flat one."""
    parts = task.obs_info.obs_space_dict.spaces
    order = [*task.agent.build_sensor_observation_space()]
    order += [f"{obstacle.name}_{kind}" for obstacle in task._obstacles for kind in ("lidar", "comp")]
    task.obs_info.obs_space_dict = gym.spaces.Dict([(name, parts[name]) for name in order if name in parts])
    task.observation_space = gym.spaces.flatten_space(task.obs_info.obs_space_dict)
