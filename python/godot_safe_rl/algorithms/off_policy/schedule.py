"""The phases of off-policy training, and when each ends."""

import math
from dataclasses import dataclass, field

import numpy as np

from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.constraints.multiplier import compute_target_cost
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.specs.step import Array

_INITIAL_NOISE, _FINAL_NOISE = 0.45, 0.05
_INITIAL_COST_TOLERANCE = 1.0
_TOLERANT_FRACTION = 0.5
_FINAL_RATE_FACTOR = 0.05
_EXPLORATION_FRACTION = 1 / 3
_FEEDBACK_STEP, _MAX_FEEDBACK_STEP = 32_000, 128_000
_MIN_EXPLORATION_FACTOR = 1.5
"""Exploration lasts at least this multiple of `Schedule.feedback_step`."""
_MIN_EXPLORATION_STEPS, _MAX_EXPLORATION_STEPS = 48_000, 400_000
_MIN_EXPLORATION_EPISODES = 128
_LENGTH_FACTOR, _MAX_LENGTH = 4, 200
"""Exploration lasts at least `_LENGTH_FACTOR` × (episode length)² steps, for a length up to `_MAX_LENGTH`.

Longer episodes are fewer, and have a longer horizon, so learning continues after their curve looks flat.
"""
_LATEST_COST_STANDARD_ERRORS = 2
_PLATEAU_GAIN = 0.1
"""Exploration ends when its last quarter gained less than this fraction of the gain over random play."""
_MIN_GAIN_STANDARD_ERRORS = 10
_FINAL_WINDOW_FRACTION = 0.15
_MAX_OVERRUN = 3
_EXTENSION_FACTOR = 1.2
_MAX_HISTORY_ROWS = 1000


@dataclass
class Schedule:
    """Training explores, then anneals its noise and learning rate, then continues until the budgets hold.

    With a fixed `end_step`, a third of the steps explore, and there is no third phase. Otherwise exploration
    lasts until the Lagrangian return plateaus, which sets `end_step`.
    """

    anneal_step: int | None = None
    end_step: int | None = None
    is_fixed: bool = False
    feedback_step: int = _FEEDBACK_STEP
    """Until this step, λ is derived from the reward. After it, λ follows the costs."""
    min_exploration_step: int = 0
    """Exploration does not end by itself before this step."""
    random_step_reward: float = 0.0
    random_costs: list[float] = field(default_factory=list)
    reward_gain: float = 0.0
    """The most that the episode reward has exceeded that of random play."""
    is_within_targets: bool = False
    history: list[list[float]] = field(default_factory=list)
    """A row for each rollout: the step, the episode reward, then each episode cost."""

    @property
    def expected_end_step(self) -> int:
        step = int(self.history[-1][0]) if self.history else 0
        if self.end_step is None:
            return _compute_end_step(max(step, _MIN_EXPLORATION_STEPS, self.min_exploration_step))
        is_overrunning = step >= self.end_step and not self.is_finished(step)
        return int(_EXTENSION_FACTOR * step) if is_overrunning else self.end_step

    def plan_steps(self, step: int, end_step: int | None) -> None:
        """End at `end_step`. A schedule that had already ended explores again."""
        self.is_fixed = end_step is not None
        if end_step is None or end_step == self.end_step:
            return
        if self.anneal_step is None or self._get_progress(step) == 1:
            start = 0 if self.anneal_step is None else step
            self.anneal_step = max(step, start + int(_EXPLORATION_FRACTION * (end_step - start)))
        elif (progress := self._get_progress(step)) > 0:
            # Continue from the same point of the annealing, at another speed.
            self.anneal_step = int((step - progress * end_step) / (1 - progress))
        else:
            self.anneal_step = max(step, min(self.anneal_step, int(_EXPLORATION_FRACTION * end_step)))
        self.end_step = end_step
        self.feedback_step = min(self.feedback_step, int(_EXPLORATION_FRACTION * end_step))

    def extend_annealing(self, step: int) -> None:
        self.end_step, self.is_within_targets = int(_EXTENSION_FACTOR * step), False

    def add_rollout(self, step: int, constraints: ConstraintTracker, *, is_random: bool) -> None:
        estimator = constraints.estimator
        if is_random:
            self.random_step_reward = estimator.episode_reward / estimator.episode_length
            self.random_costs = [item.episode_cost for item in estimator.statistics]
            return
        if len(self.history) >= _MAX_HISTORY_ROWS:
            self.history = self.history[::2]
        self.history.append(
            [step, estimator.episode_reward, *(item.episode_cost for item in estimator.statistics)]
        )
        gain = estimator.episode_reward - self.random_step_reward * estimator.episode_length
        # A single rollout's estimate is noisy, so the maximum follows it gradually.
        self.reward_gain += max(0.0, gain - self.reward_gain) / 4
        # Under a lower bound, λ is the incentive to act, and the reward may never exceed random play's.
        if not estimator.has_lower_bound:
            self._postpone_feedback(step)
        if self.end_step is None:
            min_step = max(
                _MIN_EXPLORATION_FACTOR * self.feedback_step,
                _MIN_EXPLORATION_EPISODES * estimator.episode_length,
                _LENGTH_FACTOR * min(estimator.episode_length, _MAX_LENGTH) ** 2,
            )
            if step >= self.min_exploration_step and (
                step >= _MAX_EXPLORATION_STEPS
                or (step >= min_step and self._has_plateaued(step, constraints))
            ):
                self.anneal_step, self.end_step = step, _compute_end_step(step)
        elif step >= self.end_step:
            costs = self._get_rows((1 - _FINAL_WINDOW_FRACTION) * step, step)[:, 2:].mean(axis=0)
            self.is_within_targets = all(
                map(_is_within_target, costs, constraints.budgets, estimator.statistics)
            )

    def is_finished(self, step: int) -> bool:
        if self.end_step is None or step < self.end_step:
            return False
        return self.is_fixed or self.is_within_targets or step >= _MAX_OVERRUN * self.end_step

    def get_phase(self, step: int) -> str:
        progress = self._get_progress(step)
        return (
            "exploring"
            if progress == 0
            else "refining"
            if progress < 1 or self.is_fixed
            else "meeting the budgets"
        )

    def get_lambda_ramp(self, step: int) -> float:
        return min(1.0, step / max(1, 0.8 * min(self.feedback_step, _FEEDBACK_STEP)))

    def get_noise_scale(self, step: int) -> float:
        return _INITIAL_NOISE + (_FINAL_NOISE - _INITIAL_NOISE) * self._get_progress(step)

    def get_cost_tolerance(self, step: int) -> float:
        """Exploration noise causes costs that the final policy will not have, and that λ cannot remove."""
        return _INITIAL_COST_TOLERANCE * max(0.0, 1 - self._get_progress(step) / _TOLERANT_FRACTION)

    def get_rate_factor(self, step: int) -> float:
        return (
            _FINAL_RATE_FACTOR
            + (1 - _FINAL_RATE_FACTOR) * math.cos(math.pi / 2 * self._get_progress(step)) ** 2
        )

    def _get_progress(self, step: int) -> float:
        """Return the completed fraction of the annealing."""
        if self.anneal_step is None or self.end_step is None:
            return 0.0
        return min(max(0.0, (step - self.anneal_step) / max(1, self.end_step - self.anneal_step)), 1.0)

    def _get_rows(self, start_step: float, end_step: float) -> Array:
        return np.array([row for row in self.history if start_step < row[0] <= end_step])

    def _compare_windows(self, step: int, weights: Array) -> tuple[float, float, float]:
        """Weight the history's reward and costs, and compare the third quarter of the steps with the fourth.

        Returns the later mean, its increase, and the standard error of that increase.
        """
        windows = self._get_rows(0.5 * step, 0.75 * step), self._get_rows(0.75 * step, step)
        if min(map(len, windows)) < 2:
            return 0.0, 0.0, math.inf
        earlier, later = (rows[:, 1 : 1 + len(weights)] @ weights for rows in windows)
        standard_error = math.sqrt(earlier.var() / len(earlier) + later.var() / len(later))
        return later.mean(), later.mean() - earlier.mean(), standard_error

    def _postpone_feedback(self, step: int) -> None:
        """Keep λ low while the reward shows no gain. Otherwise the agent learns only to avoid every cost."""
        later_step = min(int(_EXTENSION_FACTOR * step), self.anneal_step or math.inf, _MAX_FEEDBACK_STEP)
        if step <= self.feedback_step < later_step:
            standard_error = self._compare_windows(step, np.ones(1))[2]
            if self.reward_gain < _MIN_GAIN_STANDARD_ERRORS * standard_error:
                self.feedback_step = int(later_step)

    def _has_plateaued(self, step: int, constraints: ConstraintTracker) -> bool:
        weights = np.append(1, -constraints.multiplier.values)
        latest, increase, standard_error = self._compare_windows(step, weights)
        random_reward = self.random_step_reward * constraints.estimator.episode_length
        gain = max(self.reward_gain, latest - np.append(random_reward, self.random_costs) @ weights)
        # With a sparse reward, a flat curve may mean that learning has not started.
        has_learned = gain >= _MIN_GAIN_STANDARD_ERRORS * standard_error
        return bool(has_learned and increase <= _PLATEAU_GAIN * gain)


def _is_within_target(mean_cost: float, budget: Budget, latest: CostStatistics) -> bool:
    """`mean_cost` covers several policies, so the last policy's own estimate must agree with it."""
    target = compute_target_cost(budget.upper_limit, latest)
    max_cost = target
    if latest.episode_cost > target:
        # The standard error that a policy on target would have, since a high cost inflates its own.
        scale = (target - latest.floor) / (latest.episode_cost - latest.floor)
        max_cost += _LATEST_COST_STANDARD_ERRORS * latest.standard_error * scale
    return bool(mean_cost <= (2 * target + budget.upper_limit) / 3 and latest.episode_cost <= max_cost)


def _compute_end_step(anneal_step: int) -> int:
    return 2 * anneal_step + _MIN_EXPLORATION_STEPS
