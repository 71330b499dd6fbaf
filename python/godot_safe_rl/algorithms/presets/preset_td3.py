"""`LagrangianTD3` for several sets of budgets at once. See docs/presets.md."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.off_policy.lagrangian_td3 import LagrangianTD3
from godot_safe_rl.algorithms.off_policy.replay import Transitions
from godot_safe_rl.algorithms.off_policy.schedule import Schedule
from godot_safe_rl.algorithms.presets.conditioning import Conditioning
from godot_safe_rl.algorithms.presets.updates import ConditionedUpdater
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.errors import UsageError

_MARGIN_STANDARD_ERRORS = 9.0
"""Wider than a plain run's, because each preset estimates its costs from only its share of the episodes."""


class PresetTD3(LagrangianTD3):
    """The agents are divided among the presets, which each have their own estimates and λ values.

    `constraints` and `schedule` are the default preset's, and its phases apply to all. `policy` is not
    trained: it holds the result of `updater.export_actor`.

    :param presets: The budgets of each other preset. They differ from the default's only in their limits.
    :param has_curve: Whether to also train for a wide range of each λ.
    """

    updater: ConditionedUpdater

    def __init__(
        self,
        policy: str,
        env: VecEnv,
        presets: Mapping[str, Sequence[Budget]],
        *,
        has_curve: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(policy, env, _init_setup_model=False, **kwargs)
        self.constraints.multiplier.margin = _MARGIN_STANDARD_ERRORS
        self.trackers = {DEFAULT_PRESET: self.constraints}
        for name, budgets in presets.items():
            self.trackers[name] = copy.deepcopy(self.constraints)
            self.trackers[name].set_budgets(budgets)
        self.preset_schedules = {name: Schedule() for name in presets}
        self.pending_names = list(self.trackers)
        """The presets that have not yet been within their targets. Training ends when there are none."""
        self.conditioning = Conditioning(list(self.trackers.values()), has_curve=has_curve)
        if self.n_envs < (group_count := self.conditioning.group_count):
            raise UsageError(
                f"Each preset{' and the curve' if has_curve else ''} needs its own agents, but the game has "
                f"{self.n_envs}. Pass --agents {group_count} or more."
            )
        self._agents = {name: slice(i, None, group_count) for i, name in enumerate(self.trackers)}
        self.build_model()

    def _build_critics(self, cost_names: list[str]) -> None:
        self.cost_names, self.replay_buffer = cost_names, None
        self.updater = ConditionedUpdater(
            self.policy, self.conditioning, self.critic_width, self.n_critics, self.tau
        )

    def _start_accounting(self) -> None:
        for name, tracker in self.trackers.items():
            tracker.start_accounting(self.internals.episode_starts[self._agents[name]], self.num_timesteps)
        self._update_conditions()

    def _run_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self.updater.actor.forward(torch.cat([features, self._agent_conditions], dim=1))

    def _update_constraints(
        self,
        constraints: ConstraintTracker,
        schedule: Schedule,
        steps: Transitions,
        agents: slice,
        is_warmup: bool,
    ) -> None:
        uses_prior = self.uses_lambda_prior and self.num_timesteps <= schedule.feedback_step
        for follower in self.preset_schedules.values():
            follower.anneal_step, follower.end_step = schedule.anneal_step, schedule.end_step
            follower.feedback_step = schedule.feedback_step
        schedules = {DEFAULT_PRESET: schedule} | self.preset_schedules
        for name, tracker in self.trackers.items():
            if steps.active[:, self._agents[name]].any():
                super()._update_constraints(tracker, schedules[name], steps, self._agents[name], is_warmup)
        if schedule.end_step is not None and self.num_timesteps >= schedule.end_step:
            # Their noisy estimates would seldom all be within at the same step.
            self.pending_names = [
                name for name in self.pending_names if not schedules[name].is_within_targets
            ]
            schedule.is_within_targets = not self.pending_names
        self._update_conditions(follows_lambdas=uses_prior)

    def _update_conditions(self, *, follows_lambdas: bool = False) -> None:
        self.conditioning.update_reference(follows_lambdas=follows_lambdas)
        self._agent_conditions = self.conditioning.sample_conditions(self.n_envs)
