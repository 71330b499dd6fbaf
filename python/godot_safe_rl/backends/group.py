"""Several games, stepped as one batch of agents."""

import math
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np

from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.episode_watchdog import EpisodeWatchdog
from godot_safe_rl.constraints.budget import Budget, find_missing_costs, format_missing_cost, parse_threshold
from godot_safe_rl.constraints.infos import count_probe_steps
from godot_safe_rl.errors import GameError, UsageError
from godot_safe_rl.specs.game import Game, Launcher, derive_game_seed
from godot_safe_rl.specs.limits import MAX_MAGNITUDE
from godot_safe_rl.specs.step import Array, Obs, Step, concatenate_batches


class GameGroup:
    """A `BatchedEnv` over games. Games that have a launcher can be relaunched with a new seed."""

    def __init__(
        self, games: Sequence[Game], launcher: Launcher | None = None, seed: int | None = None
    ) -> None:
        self.games = games
        self._launcher = launcher
        # The launch seed, until the first reset or step.
        self._unused_seed = seed
        self._is_stepping = False
        self._parameter_ranges: dict[str, tuple[float, float]] = {}
        # The action masks of the last observations, if the game has any.
        self._is_allowed: Array | None = None
        self.spec = games[0].spec
        self.interface = self.spec.interface
        self._agent_offsets = np.cumsum([0, *self.agent_counts]).tolist()
        self.num_envs: int = self._agent_offsets[-1]
        self._watchdog = EpisodeWatchdog(self.spec, self.num_envs, self.read_step_limit)
        if other := next((g.spec.interface for g in games if g.spec.interface != self.interface), None):
            self.close()
            raise GameError(f"The game processes differ: one has {self.interface}, another {other}.")
        if not self.spec.debug:
            warnings.warn(
                "This is a release build, which reports no script errors: "
                "a cost whose code fails would go unnoticed. Train on a debug build.",
                stacklevel=2,
            )

    @classmethod
    def launch(cls, launcher: Launcher, seed: int) -> "GameGroup":
        return cls(launcher(seed), launcher, seed)

    def __enter__(self) -> "GameGroup":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def budgets(self) -> list[Budget]:
        """The budgets set on the game's SafeSync."""
        return parse_threshold(self.spec.budgets)

    @property
    def is_launched(self) -> bool:
        return self._launcher is not None

    @property
    def agent_counts(self) -> list[int]:
        """The number of rows in each game."""
        return [len(game.spec.agents) for game in self.games]

    @property
    def launch_agent_count(self) -> int:
        """The `agents` setting that launches these rows again. Rows for spawned agents may exceed it."""
        counts = zip(self.games, self.agent_counts, strict=True)
        return sum(min(game.spec.requested_agents or count, count) for game, count in counts)

    @property
    def cost_names(self) -> list[str]:
        """The costs that any of the games has declared so far."""
        return list(dict.fromkeys(name for game in self.games for name in game.cost_names))

    def relaunch(self, seed: int) -> bool:
        """Relaunch the games, seeded before their scene loads. Returns False if there is no launcher."""
        if self._launcher is None:
            return False
        if seed != self._unused_seed:
            self.close()
            self.games = self._launcher(seed)
            self._unused_seed = seed
            self._is_stepping = False
            if self._parameter_ranges:
                self.set_parameter_ranges(self._parameter_ranges)
        return True

    def set_parameter_ranges(self, ranges: dict[str, tuple[float, float]]) -> set[str]:
        """Set what later episodes draw from, also after a relaunch.

        Returns the names of the parameters that the games have read since the last call.
        """
        self._parameter_ranges = ranges
        request = {"type": "parameters", "ranges": ranges}
        return {name for game in self.games for name in game.send_request(request)}

    def reset(self, seed: int | None = None) -> Obs:
        """Start new episodes. A seed reseeds the engine's generator first."""
        if self._is_stepping:
            self.step_wait()
        if seed is not None and self.spec.is_plugin:
            self.relaunch(seed)
        self._unused_seed = None
        self._watchdog.restart()
        for index, game in enumerate(self.games):
            game.send_reset(None if seed is None else derive_game_seed(seed, index))
        obs = concatenate_batches([game.receive_step().obs for game in self.games])
        self._is_allowed = self.interface.find_allowed_outputs(obs)
        return obs

    def step(self, actions: Array | None) -> Step:
        """If `actions` is None, the games run the policy from `send_policy`."""
        self.step_async(actions)
        return self.step_wait()

    def step_async(self, actions: Array | None) -> None:
        rows = None
        if actions is not None:
            rows = self.interface.to_action_rows(actions, self.num_envs, self._is_allowed)
        self._unused_seed = None
        self._is_stepping = True
        for game, start, end in zip(self.games, self._agent_offsets, self._agent_offsets[1:], strict=False):
            game.send_actions(None if rows is None else rows[start:end])

    def step_wait(self) -> Step:
        steps = [game.receive_step() for game in self.games]
        self._is_stepping = False
        # A cost that a process has not declared yet is 0 in that process.
        costs = {
            name: np.concatenate(
                [s.costs[name] if name in s.costs else 0 * s.dones for s in steps], dtype=float
            )
            for name in self.cost_names
        }
        step = Step(
            concatenate_batches([step.obs for step in steps]),
            np.concatenate([step.rewards for step in steps]),
            costs,
            np.concatenate([step.dones for step in steps]),
            np.concatenate([step.truncated for step in steps]),
            concatenate_batches([step.final_obs for step in steps]),
            {
                start + index: extra
                for start, step in zip(self._agent_offsets, steps, strict=False)
                for index, extra in step.extras.items()
            },
            np.concatenate([step.active for step in steps]),
            np.concatenate([step.waiting for step in steps]),
            np.concatenate([step.agent_ids for step in steps]),
        )
        _validate_magnitudes(step)
        self._is_allowed = self.interface.find_allowed_outputs(step.obs)
        self._watchdog.record_step(step)
        return step

    def sample_random_actions(self, rng: np.random.Generator) -> Array:
        return self.interface.sample_actions(rng, self.num_envs, self._is_allowed)

    def validate_costs(self, names: Iterable[str]) -> bool:
        """Raise unless the game has the costs `names`. Returns whether random steps were needed.

        A game declares a cost when it first adds to it, so an undeclared cost must be triggered.
        """
        missing = find_missing_costs(names, self.cost_names)
        if not missing:
            return False
        if self.spec.cost_hint and not self.spec.can_add_costs:
            raise UsageError(f"{format_missing_cost(missing[0], self.cost_names)} {self.spec.cost_hint}")
        rng = np.random.default_rng(0)
        steps = count_probe_steps(self.num_envs)
        for _ in islice(collect_steps(self, lambda _: self.sample_random_actions(rng)), steps):
            if not (missing := find_missing_costs(missing, self.cost_names)):
                return True
        advice = f'If the cost is just rare, declare it with add_cost("{missing[0]}", 0.0) in _ready.'
        raise UsageError(
            f"{format_missing_cost(missing[0], self.cost_names)} "
            f"That is after {steps:,} steps of random play. {self.spec.cost_hint or advice}"
        )

    def read_step_limit(self, index: int) -> float:
        """Return the time limit that agent `index` declares for an episode, in steps, or infinity."""
        if not self.spec.is_safe_sync:
            return self.spec.max_episode_steps or math.inf
        (tick_count,) = self.access_member([index], "reset_after")
        min_step_ticks = 1 if self.spec.decides_on_request else self.interface.action_repeat or 1
        return float(tick_count) / min_step_ticks if tick_count else math.inf

    def access_member(self, indices: Iterable[int], member: str, **request: Any) -> list[Any]:
        """Read, set (`value=`) or call (`args=`) a member of the given agents' controllers."""
        results = []
        for index in indices:
            index = range(self.num_envs)[index]
            game_index = int(np.searchsorted(self._agent_offsets, index, side="right")) - 1
            message = {
                "type": "agents",
                "member": member,
                "indices": [index - self._agent_offsets[game_index]],
            }
            returns = self.games[game_index].send_request(message | request)
            if not isinstance(returns, list):
                raise AttributeError(f"The game's controller has no {member!r}.")
            results += returns
        return results

    def send_policy(self, policy: dict[str, Any], seed: int) -> None:
        """Send the games a policy file to run, and a seed for its action sampling."""
        if not self.spec.is_safe_sync:
            raise UsageError("Only a Godot game with a SafeSync node can play a policy by itself.")
        for index, game in enumerate(self.games):
            game.send_request({"type": "policy", "policy": policy, "seed": derive_game_seed(seed, index) + 1})

    @contextmanager
    def track_cost_locations(self) -> Iterator[dict[str, list[Any]]]:
        """On exit, the yielded dict holds a sample of each cost's locations, in arena coordinates."""
        games = self.games if self.spec.is_safe_sync else []
        locations: dict[str, list[Any]] = {}
        for game in games:
            game.send_request({"type": "places"})
        yield locations
        for game in games:
            for name, points in game.send_request({"type": "places"}).items():
                locations.setdefault(name, []).extend(points)

    def send_status(self, status: dict[str, Any]) -> None:
        """Send the training progress to each game that has a window."""
        for game in self.games:
            if not game.spec.headless:
                game.send_message({"type": "status", **status})

    def close(self) -> None:
        self._unused_seed = None
        for game in self.games:
            game.close()


def _validate_magnitudes(step: Step) -> None:
    if np.abs([step.rewards, *step.costs.values()]).max() <= MAX_MAGNITUDE:
        return
    columns = {"reward": step.rewards} | {f"cost {name!r}": values for name, values in step.costs.items()}
    name, values = max(columns.items(), key=lambda column: np.abs(column[1]).max())
    raise UsageError(
        f"The game's {name} reached a magnitude of {np.abs(values).max():.3g} in one step. "
        f"The limit is {MAX_MAGNITUDE:g}. Use a larger unit."
    )
