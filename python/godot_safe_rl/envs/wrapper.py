"""Godot games as a Stable-Baselines3 `VecEnv`."""

import os
import secrets
import time
import warnings
import weakref
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from godot_safe_rl import defaults
from godot_safe_rl.backends.godot_rl_adapter import adapt_godot_rl_env
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.backends.launch import attach_game
from godot_safe_rl.backends.launch_options import LaunchOptions
from godot_safe_rl.constraints.budget import Limit, to_threshold
from godot_safe_rl.engine.project import PathLike
from godot_safe_rl.errors import UsageError
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.specs.step import Array, Step, select_rows

_WAITING_WARNING = (
    "Some agents request their decisions, so an action's outcome can arrive several steps later. "
    "This package's algorithms pair the two. Others, such as SB3's PPO, learn from the wrong actions."
)


class GodotSafeWrapper(VecEnv):
    """Every agent of one or more Godot processes, as one vectorised environment with costs.

    Each step's info has `cost` (the sum), `costs` (by name), `ep_cost` (the sum over the episode so far) and
    `active` (False if the row has no outcome in this step). See `Step` for `waiting` and `agent_id`.
    An episode's last step adds `terminal_observation`, `TimeLimit.truncated` and `episode`.

    :param game: A project directory, a scene, a pack or an exported game to launch, or a godot-rl `GodotEnv`
        or `StableBaselinesGodotEnv` to adapt. None runs SafeRLEnv.
    :param agents: The total agent count. Each process receives its count as `--agents=N`.
    :param processes: Game processes. By default one for each core, up to 4.
    :param seed: The engine's random seed, set before the scene loads. By default a random one.
    :param editor: Launch nothing, and wait for a game that the user starts.
    :param port: The port to listen on, with `editor`.
    :param host: The address to listen on. Any but loopback accepts other machines, unauthenticated.
    :param speed: The time scale of that game. 1 is real time.
    :param godot: The engine to use. By default one is found, or fetched.
    :param game_args: More command-line arguments for the game, such as `--action_repeat=2`.
    :param packed: Use binary frames. False uses godot-rl's JSON, which is slower and gives the same steps.
    :param timeout: Seconds that a launched game may take to respond.
    :param policy_name: Which agents to train, if they have several policy names.
    :param ray: The address of a Ray cluster to run the game processes on: by default one for each of its
        CPUs, up to 16.
    """

    def __init__(
        self,
        game: Any = None,
        *,
        agents: int | None = None,
        processes: int | None = None,
        seed: int | None = None,
        editor: bool = False,
        port: int = defaults.PORT,
        host: str = defaults.HOST,
        speed: float = defaults.ATTACHED_SPEED,
        godot: PathLike | None = None,
        game_args: Sequence[str] = (),
        packed: bool = True,
        timeout: float = defaults.TIMEOUT,
        policy_name: str | None = None,
        ray: str | None = None,
    ) -> None:
        is_launched = not editor and (game is None or isinstance(game, str | os.PathLike))
        if ray is not None and not is_launched:
            raise UsageError("ray= needs the path of the game, to send it to the cluster.")
        self._next_seed = seed
        self.policy_name = policy_name
        self.game_args = tuple(game_args)
        handshake_options = HandshakeOptions(packed, policy_name=policy_name)
        if isinstance(game, GameGroup):
            self.games = game
        elif editor:
            self.games = GameGroup([attach_game(port, handshake_options._replace(speed=speed), host)])
        elif is_launched:
            launcher = LaunchOptions(godot, handshake_options, timeout, game_args).create_headless_launcher(
                game, agents, processes, ray
            )
            self.games = GameGroup.launch(launcher, secrets.randbits(32) if seed is None else seed)
            self._next_seed = None
        else:
            self.games = GameGroup(adapt_godot_rl_env(game, handshake_options))
        self._close = weakref.finalize(self, self.games.close)
        interface = self.games.interface
        super().__init__(
            self.games.num_envs, interface.build_observation_space(), interface.build_action_space()
        )
        self._start_time = time.monotonic()
        # The reward, length and cost of each agent's current episode.
        self._episode_totals = np.zeros((self.num_envs, 3))

    @property
    def budgets(self) -> dict[str, Limit]:
        """The budgets set on the game's SafeSync."""
        return to_threshold(self.games.budgets)

    @property
    def cost_names(self) -> list[str]:
        """The costs that the game has declared so far."""
        return self.games.cost_names

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """At the next reset, a launched game is relaunched with `seed`, and an attached game is reseeded."""
        self._next_seed = secrets.randbits(32) if seed is None else int(seed)
        return [self._next_seed] * self.num_envs

    def reset(self) -> VecEnvObs:
        seed, self._next_seed = self._next_seed, None
        if seed is not None and self.games.relaunch(seed):
            seed = None
        self._episode_totals[:] = 0
        return self.games.reset(seed)

    def step_async(self, actions: Array) -> None:
        self.games.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        step, infos = self._record_step(self.games.step_wait())
        if step.waiting.any():
            warnings.warn(_WAITING_WARNING, stacklevel=2)
        return step.obs, step.rewards.astype(np.float32), step.dones, infos.to_list()

    def step_wait_arrays(self) -> tuple[Step, Sequence[dict[str, Any]]]:
        """`step_wait` for trainers that read arrays. The infos are built on first access."""
        return self._record_step(self.games.step_wait())

    def validate_costs(self, names: Iterable[str]) -> bool:
        """Raise unless the game has the costs `names`. True means that it was stepped, and needs a reset."""
        return self.games.validate_costs(names)

    def send_status(self, status: dict[str, Any]) -> None:
        """Send the training progress to each game that has a window."""
        self.games.send_status(status)

    def close(self) -> None:
        self._close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """A property of the agents' controllers."""
        if attr_name == "render_mode":
            return [None for _ in self._resolve_indices(indices)]
        return self.games.access_member(self._resolve_indices(indices), attr_name)

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set a property of the agents' controllers to a JSON value."""
        self.games.access_member(self._resolve_indices(indices), attr_name, value=value)

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        """Call a method of the agents' controllers, with JSON values as arguments."""
        if method_kwargs:
            raise TypeError("GDScript methods take no keyword arguments.")
        return self.games.access_member(self._resolve_indices(indices), method_name, args=method_args)

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._resolve_indices(indices)]

    def _resolve_indices(self, indices: VecEnvIndices) -> Iterable[int]:
        if indices is None:
            return range(self.num_envs)
        return [indices] if isinstance(indices, int) else indices

    def _record_step(self, step: Step) -> tuple[Step, "_LazyInfos"]:
        self._episode_totals[:, 0] += step.rewards
        self._episode_totals[:, 1] += step.active
        self._episode_totals[:, 2] += sum(step.costs.values())
        infos = _LazyInfos(step, self._episode_totals[:, 2].copy())
        for row, index in enumerate(step.dones.nonzero()[0].tolist()):
            elapsed = round(time.monotonic() - self._start_time, 6)
            reward, length, _ = self._episode_totals[index].tolist()
            step.extras.setdefault(index, {}).update(
                {
                    "terminal_observation": select_rows(step.final_obs, row),
                    "TimeLimit.truncated": bool(step.truncated[index]),
                    "episode": {"r": reward, "l": int(length), "t": elapsed},
                }
            )
            self._episode_totals[index] = 0
        return step, infos


class _LazyInfos(Sequence[dict[str, Any]]):
    """A step's infos, built on first use."""

    def __init__(self, step: Step, episode_costs: Array) -> None:
        self._step = step
        self._episode_costs = episode_costs
        self._infos: list[dict[str, Any]] = []

    def __len__(self) -> int:
        return len(self._episode_costs)

    def __getitem__(self, index: Any) -> Any:
        return self.to_list()[index]

    def to_list(self) -> list[dict[str, Any]]:
        if not self._infos:
            costs = self._step.costs
            agent_costs: list[dict[str, float]] = [{} for _ in range(len(self))]
            for name, values in costs.items():
                for costs_by_name, value in zip(agent_costs, values.tolist(), strict=True):
                    costs_by_name[name] = value
            totals = sum(costs.values(), np.zeros(len(self))).tolist()
            self._infos = [
                {"cost": total, "costs": costs_by_name, "ep_cost": episode_cost, "active": active}
                for total, costs_by_name, episode_cost, active in zip(
                    totals, agent_costs, self._episode_costs.tolist(), self._step.active.tolist(), strict=True
                )
            ]
            rows = zip(self._infos, self._step.waiting.tolist(), self._step.agent_ids.tolist(), strict=True)
            for info, is_waiting, agent_id in rows:
                info["waiting"], info["agent_id"] = is_waiting, agent_id
            for index, extra in self._step.extras.items():
                self._infos[index].update(extra)
        return self._infos
