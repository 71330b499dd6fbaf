"""Trains a game's several policies together, from Python."""

import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from godot_safe_rl import defaults
from godot_safe_rl.engine.project import PathLike
from godot_safe_rl.envs.wrapper import GodotSafeWrapper
from godot_safe_rl.errors import UsageError, suggest_name
from godot_safe_rl.policy.inference import Actor
from godot_safe_rl.training.game_source import GameSource, resolve_seed
from godot_safe_rl.training.teams.lineup import Lineup
from godot_safe_rl.training.teams.team_source import launch_lockstep_games


@dataclass(frozen=True, eq=False)
class _ModelPlayer:
    model: BaseAlgorithm

    def create_actor(self, rng: np.random.Generator) -> Actor:
        normaliser = self.model.get_vec_normalize_env()
        return lambda obs: self.model.predict(normaliser.normalize_obs(obs) if normaliser else obs)[0]


class MultiPolicyGame:
    """One launch of a Godot game, with a `GodotSafeWrapper` in `envs` for each `policy_name`.

    An environment can also be stepped alone. Each other policy is then played by the model that `learn` last
    trained for it, or at random. The parameters are those of `GodotSafeWrapper`.
    """

    def __init__(
        self,
        game: PathLike,
        *,
        agents: int | None = None,
        processes: int | None = None,
        seed: int | None = None,
        godot: PathLike | None = None,
        game_args: Sequence[str] = (),
        timeout: float = defaults.TIMEOUT,
    ) -> None:
        source = GameSource(game, Path(godot) if godot else None, None, timeout, tuple(game_args))
        self._games = launch_lockstep_games(source, agents, processes, resolve_seed(seed), Lineup())
        self._close = weakref.finalize(self, self._games.close)
        self.envs = {
            name: GodotSafeWrapper(group, policy_name=name, game_args=game_args)
            for name, group in self._games.groups.items()
        }

    def __enter__(self) -> "MultiPolicyGame":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def learn(self, models: Mapping[str, BaseAlgorithm], total_timesteps: int | None, **kwargs: Any) -> None:
        """Run each model's `learn` in the same episodes. A model that has finished continues to play.

        :param models: By policy name, a model on that policy's environment.
        :param total_timesteps: The agent steps of each model. It and `kwargs` are passed to each `learn`.
        """
        for name in models:
            if name not in self.envs:
                raise UsageError(
                    f"models has the key {name!r}, but the game's policy names are: "
                    f"{', '.join(self.envs)}.{suggest_name(name, self.envs)}"
                )
            # Probing for a cost resets the game, so it must precede the other models' episodes.
            self.envs[name].validate_costs(self.envs[name].budgets)
            self._games.lineup.partners[name] = _ModelPlayer(models[name])
        steps: Any = total_timesteps
        self._games.run_learners(
            {name: partial(model.learn, steps, **kwargs) for name, model in models.items()}
        )

    def close(self) -> None:
        self._close()
