"""The backend that runs instances of a Gymnasium environment as one game."""

import re
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from godot_safe_rl.backends.gymnasium_spaces import build_interface, convert_actions
from godot_safe_rl.backends.proxy import ProxyGame
from godot_safe_rl.backends.worker import Worker
from godot_safe_rl.constraints.budget import TOTAL
from godot_safe_rl.constraints.infos import extract_costs
from godot_safe_rl.errors import MALFORMED_DATA_ERRORS, GameError, SafeRLError, UsageError
from godot_safe_rl.specs.game import Game, GameSpec, derive_game_seed
from godot_safe_rl.specs.step import Array, Step

EnvFactory = Callable[[str], gym.Env[Any, Any]]

_ENV_ID_PATTERN = re.compile(r"([\w.]+:)?([\w-]+/)?[\w.-]+-v\d+")


def is_gym_id(text: str) -> bool:
    """Return whether `text` has the form [module:][namespace/]Name-vN."""
    return bool(_ENV_ID_PATTERN.fullmatch(text))


class GymnasiumGame:
    """Implements `Game`. Observations are flattened, and a `Box` action is rescaled from [−1, 1].

    `gymnasium.vector.SyncVectorEnv` measured 7 to 22% slower per step, and in 1.0 it resets one step late.
    """

    def __init__(self, env_id: str, agents: int, seed: int, env_factory: EnvFactory = gym.make) -> None:
        self._env_id = env_id
        try:
            self._envs = [env_factory(env_id) for _ in range(agents)]
        except (gym.error.Error, ImportError) as error:
            raise UsageError(
                f"There is no game at {env_id}, and Gymnasium cannot make it: {error}"
            ) from error
        except SafeRLError:
            raise
        except Exception as error:
            raise self._build_error() from error
        env = self._envs[0]
        self._observation_space, self._action_space = env.observation_space, env.action_space
        interface = build_interface(env_id, env.observation_space, env.action_space)
        self.spec = GameSpec(
            interface=interface,
            agents=[f"{env_id} {index}" for index in range(agents)],
            engine="none",
            cost_hint='Put it in every step\'s info, as "cost" or in "costs", and as 0 if there was none.',
            can_add_costs=True,
            max_episode_steps=env.spec.max_episode_steps if env.spec else None,
        )
        self.cost_names: list[str] = []
        self._seed: int | None = seed
        self._pending_rows: Array | None = None
        # One step reveals the cost names that are always sent, which a Godot game would declare.
        self.receive_step()
        self.send_actions(
            np.zeros((agents, len(interface.actions) if interface.is_discrete else interface.actions[0].size))
        )
        self.receive_step()
        self._seed = seed

    def send_reset(self, seed: int | None = None) -> None:
        self._seed, self._pending_rows = self._seed if seed is None else seed, None

    def send_actions(self, rows: Array | None) -> None:
        self._pending_rows = rows

    def receive_step(self) -> Step:
        try:
            return self._reset_envs() if self._pending_rows is None else self._step_envs(self._pending_rows)
        except SafeRLError:
            raise
        except Exception as error:
            raise self._build_error() from error

    def send_message(self, message: dict[str, Any]) -> None:
        """Ignored: the environment has no window."""

    def send_request(self, message: dict[str, Any]) -> Any:
        """Returns None: the environment has no controllers."""

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _reset_envs(self) -> Step:
        count = len(self._envs)
        seeds = (
            [None] * count
            if self._seed is None
            else np.random.SeedSequence(self._seed).generate_state(count).tolist()
        )
        self._seed = None
        obs = self._flatten_observations(
            [env.reset(seed=seed)[0] for env, seed in zip(self._envs, seeds, strict=True)]
        )
        return Step(obs, np.zeros(count), {}, np.zeros(count, bool), np.zeros(count, bool), obs[:0])

    def _step_envs(self, rows: Array) -> Step:
        results = []
        for env, action in zip(self._envs, convert_actions(self._action_space, rows), strict=True):
            *outcome, info = env.step(action)
            # Read at once, because the env may reuse the dict in `reset`, or share it between instances.
            results.append((*outcome, extract_costs(info)))
        observations, rewards, terminated, truncated, costs = zip(*results, strict=True)
        obs, dones = self._flatten_observations(observations), np.logical_or(terminated, truncated)
        final_obs = obs[dones]
        obs[dones] = self._flatten_observations(
            [self._envs[index].reset()[0] for index in np.flatnonzero(dones)]
        )
        is_truncated = dones & np.logical_not(terminated)
        step = Step(obs, np.array(rewards, float), self._stack_costs(costs), dones, is_truncated, final_obs)
        if not (np.isfinite(step.rewards).all() and np.isfinite(obs).all() and np.isfinite(final_obs).all()):
            raise GameError(f"{self._env_id} returned NaN or infinity in a reward or an observation.")
        return step

    def _flatten_observations(self, observations: Sequence[Any]) -> Array:
        try:
            space = self._observation_space
            # One conversion of the whole batch takes a fraction of the time of a `flatten` for each.
            rows: Any = (
                np.array(observations, space.dtype)
                if isinstance(space, spaces.Box)
                else [spaces.flatten(space, obs) for obs in observations]
            )
            return np.array(rows, np.float32).reshape(len(rows), self.spec.interface.observations[0].width)
        except MALFORMED_DATA_ERRORS as error:
            raise UsageError(
                f"{self._env_id} returned an observation that is not in {self._observation_space}: {error}"
            ) from error

    def _stack_costs(self, rows: Sequence[dict[str, float] | None]) -> dict[str, Array]:
        """A cost is 0 on the steps that do not name it, and may be named for the first time on any step."""
        self.cost_names = list(dict.fromkeys(chain(self.cost_names, *filter(None, rows))))
        if self.cost_names and None in rows:
            raise UsageError(f"{self._env_id} sent costs on some steps only. {self.spec.cost_hint}")
        if TOTAL in self.cost_names and any(row and TOTAL not in row for row in rows):
            raise UsageError(
                f'{self._env_id} sent "cost" on some steps, and "costs" on others. Use one form.'
            )
        return {
            name: np.array([row.get(name, 0.0) for row in rows if row is not None])
            for name in self.cost_names
        }

    def _build_error(self) -> GameError:
        return GameError(f"The environment {self._env_id} failed:\n{traceback.format_exc()}")


@dataclass(frozen=True)
class GymnasiumLauncher:
    """A launcher for a Gymnasium id. A single game runs in this process, and several run in workers."""

    env_id: str
    agent_counts: Sequence[int]
    env_factory: EnvFactory

    def __call__(self, seed: int) -> list[Game]:
        if len(self.agent_counts) == 1:
            return [GymnasiumGame(self.env_id, self.agent_counts[0], seed, self.env_factory)]
        with ExitStack() as cleanup:
            workers = []
            for index, agents in enumerate(self.agent_counts):
                workers.append(Worker(replace(self, agent_counts=[agents]), derive_game_seed(seed, index)))
                cleanup.callback(workers[-1].kill)
            games: list[Game] = [ProxyGame(worker) for worker in workers]
            cleanup.pop_all()
        return games
