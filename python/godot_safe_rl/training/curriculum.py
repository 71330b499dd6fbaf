"""Moves each `--parameter` through its stages as training progresses."""

import warnings

from godot_safe_rl.algorithms.learner import Learner
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.errors import UsageError, suggest_name
from godot_safe_rl.specs.parameters import Stage, parse_parameters
from godot_safe_rl.storage.run_directory import RunDirectory
from godot_safe_rl.storage.settings import Settings

_STAGED_FRACTION, _OPEN_ENDED_STAGED_STEPS = 1 / 3, 50_000
"""Stages with no condition share this fraction of the planned steps, or these steps if there is no plan."""
_MAX_STAGED_FRACTION, _OPEN_ENDED_MAX_STAGED_STEPS = 1 / 2, 400_000
"""The last stage starts by then, because the audit plays it."""
_MIN_EPISODES_PER_AGENT = 3
"""Before so many, the estimate of the reward still reflects the previous stage."""


class Curriculum:
    """It does nothing in a run with no parameters."""

    def __init__(self, games: GameGroup, settings: Settings, run_directory: RunDirectory) -> None:
        self._games, self._run_directory = games, run_directory
        self._parameters = parse_parameters(settings.parameter)
        self._is_open_ended = settings.steps is None
        saved_indices = run_directory.load_stage_indices()
        self._indices = {
            name: min(saved_indices.get(name, 0), len(stages) - 1)
            for name, stages in self._parameters.items()
        }
        self._stage_start_episodes: dict[str, int] = {}
        if self._parameters:
            self._validate_names()

    @property
    def scalars(self) -> dict[str, float]:
        return {f"curriculum/{name}": index + 1 for name, index in self._indices.items()}

    def update_stages(self, learner: Learner) -> None:
        """Call between two steps, after each rollout."""
        staged_names = [
            name for name, index in self._indices.items() if index < len(self._parameters[name]) - 1
        ]
        if not staged_names:
            return
        learner.postpone_convergence()
        indices = self._indices | {name: self._select_stage(name, learner) for name in staged_names}
        if indices != self._indices:
            self._indices = indices
            self._run_directory.save_stage_indices(indices)
            self._send_ranges()

    def _select_stage(self, name: str, learner: Learner) -> int:
        index, stages, constraints = self._indices[name], self._parameters[name], learner.constraints
        stage, total_steps = stages[index], learner.get_progress().total_steps
        start_episode = self._stage_start_episodes.setdefault(name, constraints.episode_count)
        if stage.until_step is not None:
            is_complete = learner.step_count >= stage.until_step
        elif stage.until_reward is not None:
            min_episode = start_episode + _MIN_EPISODES_PER_AGENT * self._games.num_envs
            reward = constraints.episode_reward if constraints.episode_count >= min_episode else None
            is_complete = reward is not None and reward >= stage.until_reward
        else:
            staged_steps = _STAGED_FRACTION * total_steps
            if self._is_open_ended:
                staged_steps = min(staged_steps, _OPEN_ENDED_STAGED_STEPS)
            is_complete = learner.step_count >= staged_steps * (index + 1) / (len(stages) - 1)
        if is_complete:
            del self._stage_start_episodes[name]
            return index + 1
        is_overdue = self._is_open_ended and learner.step_count >= _OPEN_ENDED_MAX_STAGED_STEPS
        if not is_overdue and learner.step_count < _MAX_STAGED_FRACTION * total_steps:
            return index
        warnings.warn(
            f"Stage {index + 1} of the parameter {name!r} did not meet its condition by step "
            f"{learner.step_count:,}. Training continues at the last stage, which the audit plays.",
            stacklevel=1,
        )
        return len(stages) - 1

    def _send_ranges(self) -> set[str]:
        stages: dict[str, Stage] = {name: self._parameters[name][i] for name, i in self._indices.items()}
        return self._games.set_parameter_ranges({name: (s.low, s.high) for name, s in stages.items()})

    def _validate_names(self) -> None:
        if not self._games.spec.is_safe_sync:
            raise UsageError("--parameter needs a Godot game with a SafeSync node.")
        self._send_ranges()
        self._games.reset()
        read_names = sorted(self._send_ranges())
        for name in self._parameters:
            if name not in read_names:
                raise UsageError(
                    f"The game does not read the parameter {name!r} when an episode starts. It reads: "
                    f"{', '.join(read_names) or 'none'}.{suggest_name(name, read_names)} "
                    "Call SafeParameters.get_value in the controller's reset()."
                )
