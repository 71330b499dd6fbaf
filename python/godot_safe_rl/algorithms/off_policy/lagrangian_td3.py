"""TD3 on the Lagrangian of a constrained problem. See docs/td3-lagrangian.md."""

import math
import time
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.type_aliases import GymEnv, MaybeCallback

from godot_safe_rl.algorithms.common.constrained_model import (
    ConstrainedModel,
    get_env_budgets,
    resolve_budgets,
)
from godot_safe_rl.algorithms.common.features import select_features_extractor
from godot_safe_rl.algorithms.common.metrics import EpisodeStats, report_constraints
from godot_safe_rl.algorithms.common.threads import flush_denormals, limit_threads
from godot_safe_rl.algorithms.common.vec_env import step_arrays
from godot_safe_rl.algorithms.off_policy.hyperparameters import (
    compute_gain_steps,
    compute_gamma,
    compute_window_length,
    get_tolerance_factor,
)
from godot_safe_rl.algorithms.off_policy.lambda_prior import compute_prior_lambdas
from godot_safe_rl.algorithms.off_policy.networks import ActorPolicy
from godot_safe_rl.algorithms.off_policy.replay import ReplayBuffer, Transitions
from godot_safe_rl.algorithms.off_policy.schedule import Schedule
from godot_safe_rl.algorithms.off_policy.updates import Updater
from godot_safe_rl.constraints.budget import Threshold, select_costs
from godot_safe_rl.constraints.estimator import Rollout
from godot_safe_rl.constraints.multiplier import LagrangeMultiplier, Lambdas, UpdateRule
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

_ROLLOUT_STEPS = 2048
_WINDOW_EPISODES = 32
_INTEGRAL_GAIN = 3.5
_MAX_ERROR = 2.0
_MAX_ROWS_PER_PASS = 2048


class LagrangianTD3(ConstrainedModel):
    """An off-policy learner that earns the most reward while mean episode costs stay within budgets.

    Its actor maximises Q_reward − Σ λ·Q_cost. It updates while the games step.

    :param learning_rate: The initial rate, which decays together with the exploration noise.
    :param buffer_size: The most transitions to keep. The buffer is also limited to 200 MiB.
    :param learning_starts: Steps of random play before the first update.
    :param gamma: By default it is derived from the episode length. See `compute_gamma`.
    :param steps_per_update: Agent steps for each gradient step of the critics.
    :param constraint_threshold: See `LagrangianCallback`. By default, the game's own budgets.
    :param lagrange_lambda: The initial λ. By default it is derived from the rewards and the budgets.
    :param lr_lambda: See `LagrangianCallback`. 0 holds λ constant.
    :param policy_kwargs: `net_arch`, the actor's hidden sizes, and `features_extractor_class`.
    :param device: "auto" is the CPU, which is faster for networks of the default size.
    """

    policy: ActorPolicy
    policy_class: type[ActorPolicy]
    learning_rate: float
    policy_aliases: ClassVar[dict[str, Any]] = {"MlpPolicy": ActorPolicy, "MultiInputPolicy": ActorPolicy}
    unsaved_attributes = ("_episode_stats", "updater", "replay_buffer", "_held_actions", "_selects_device")
    state_dict_attributes = ("updater", "updater.actor_optimizer", "updater.critic_optimizer", "constraints")

    def __init__(
        self,
        policy: str | type[ActorPolicy],
        env: GymEnv | str,
        learning_rate: float = 4e-3,
        buffer_size: int = 1_000_000,
        learning_starts: int = 4096,
        batch_size: int = 128,
        tau: float = 0.02,
        gamma: float | None = None,
        *,
        steps_per_update: float = 16,
        policy_delay: int = 2,
        n_critics: int = 1,
        critic_width: int = 128,
        constraint_threshold: Threshold | None = None,
        lagrange_lambda: Lambdas | None = None,
        lr_lambda: float | None = None,
        device: torch.device | str = "auto",
        _init_setup_model: bool = True,
        **kwargs: Any,
    ) -> None:
        action_spaces = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary
        super().__init__(
            policy,
            env,
            learning_rate,
            device="cpu" if device == "auto" else device,
            support_multi_env=True,
            supported_action_spaces=action_spaces,
            **kwargs,
        )
        self.buffer_size, self.learning_starts, self.batch_size = buffer_size, learning_starts, batch_size
        self.tau, self.gamma, self.steps_per_update = tau, gamma, steps_per_update
        self.policy_delay, self.n_critics, self.critic_width = policy_delay, n_critics, critic_width
        rule = UpdateRule(lr_lambda, kp=0.0, ki=_INTEGRAL_GAIN)
        self.constraints = ConstraintTracker(
            LagrangeMultiplier(rule, lagrange_lambda, max_error=_MAX_ERROR), _WINDOW_EPISODES
        )
        self.constraint_threshold = constraint_threshold
        if self.env is not None and constraint_threshold is None and (budgets := get_env_budgets(self.env)):
            self.constraints.set_budgets(budgets)
        self.cost_names = self.constraints.multiplier.cost_names
        self.uses_lambda_prior = lagrange_lambda is None and lr_lambda is None
        self.schedule = Schedule()
        self.replay_buffer: ReplayBuffer | None = None
        self._episode_stats = EpisodeStats()
        self._update_debt = 0.0
        # By agent index, each stored action whose outcome has not arrived. See `Step.waiting`.
        self._held_actions: dict[int, Array] = {}
        if _init_setup_model:
            self.build_model()

    def build_model(self) -> None:
        super().build_model()
        space = self.observation_space
        if any(map(is_image_space, space.values() if isinstance(space, spaces.Dict) else [space])):
            raise UsageError("LagrangianTD3 takes vector observations. For images, use LagrangianPPO.")
        if self.get_vec_normalize_env():
            raise UsageError("LagrangianTD3 normalises observations and rewards itself. Remove VecNormalize.")
        self.set_random_seed(self.seed)
        options: dict[str, Any] = {
            "features_extractor_class": select_features_extractor(space)
        } | self.policy_kwargs
        self.policy = self.policy_class(space, self.action_space, **options).to(self.device)
        self._build_critics(self.cost_names)

    def learn(
        self,
        total_timesteps: int | None,
        callback: MaybeCallback = None,
        log_interval: int = 1,
        tb_log_name: str = "TD3",
        reset_num_timesteps: bool = True,
        progress_bar: bool = False,
    ) -> "LagrangianTD3":
        """As in SB3. With `total_timesteps=None`, it stops when within budget and no longer improving."""
        assert self.env is not None
        is_reset = reset_num_timesteps or self.internals.last_obs is None
        if reset_num_timesteps:
            self.schedule = Schedule()
        callback = self.internals.start_learning(
            total_timesteps or 0, callback, reset_num_timesteps, tb_log_name, progress_bar
        )
        end_step = None if total_timesteps is None else self.internals.total_steps
        self.schedule.plan_steps(self.num_timesteps, end_step)
        resolve_budgets(self, self.constraints)
        if self.constraints.multiplier.cost_names != self.cost_names:
            self._build_critics(self.constraints.multiplier.cost_names)
        self._start_accounting()
        if is_reset:
            self._held_actions = {}
            if self.replay_buffer:
                self.replay_buffer.truncate_episodes()
        self._start_step = self.num_timesteps
        callback.on_training_start(locals(), globals())
        rollout_index = 0
        # Networks this small gain nothing from threads, whose spinning would take cores from the games.
        with limit_threads(1):
            while not self.schedule.is_finished(self.num_timesteps) and self._collect_rollout(callback):
                rollout_index += 1
                if log_interval and rollout_index % log_interval == 0:
                    self._dump_scalars()
        # Only now, because costs are expected to stay over budget while the exploration noise lasts.
        self.constraints.update_findings(self.num_timesteps, self.num_timesteps, force=True)
        callback.on_training_end()
        return self

    def resize_critics(self, count: int, width: int) -> None:
        """Replace the critics with untrained ones, and discard the stored steps."""
        self.n_critics, self.critic_width = count, width
        self._build_critics(self.cost_names)

    def _build_critics(self, cost_names: list[str]) -> None:
        self.cost_names, self.replay_buffer = cost_names, None
        self.updater = Updater(self.policy, len(cost_names), self.critic_width, self.n_critics, self.tau)

    def _start_accounting(self) -> None:
        self.constraints.start_accounting(self.internals.episode_starts, self.num_timesteps)

    def _collect_rollout(self, callback: BaseCallback) -> bool:
        """Step and update for about `_ROLLOUT_STEPS`, then update λ. Returns False if a callback stops it."""
        assert self.env is not None
        callback.on_rollout_start()
        is_warmup = self.updater.signal_count.item() < self.learning_starts
        is_training = not is_warmup and len(self.replay_buffer or ()) >= min(
            self.learning_starts, _ROLLOUT_STEPS
        )
        if is_training:
            self._prepare_updates()
        noise_scale = 1.0 if is_warmup else self.schedule.get_noise_scale(self.num_timesteps)
        rows, steps, should_continue = self.policy.flatten_observations(self.internals.last_obs), [], True
        end_step = self.num_timesteps + _ROLLOUT_STEPS
        while should_continue and self.num_timesteps < end_step:
            with torch.no_grad():
                features = self.policy.features_extractor.encode_rows(
                    torch.as_tensor(rows, device=self.device)
                )
                stored = self.policy.head.select_actions(self._run_actor(features), noise_scale).cpu().numpy()
            for index, held_action in self._held_actions.items():
                stored[index] = held_action
            actions = self.policy.head.to_env_actions(stored)
            step, infos = step_arrays(
                self.env, actions, self.cost_names, self._train if is_training else None
            )
            self._held_actions = {index: stored[index] for index in np.flatnonzero(step.waiting).tolist()}
            # Callbacks read these from `locals`, under SB3's names.
            new_obs, rewards, dones = step.obs, step.rewards, step.dones
            costs = select_costs(step.costs, self.cost_names, self.n_envs)
            next_rows = final_rows = self.policy.flatten_observations(new_obs)
            if final_infos := [info for index, info in step.extras.items() if dones[index]]:
                self.internals.record_episodes(final_infos)
                self._episode_stats.add_episodes(final_infos)
            if dones.any():
                final_rows = next_rows.copy()
                final_rows[dones] = self.policy.flatten_observations(step.final_obs)
            terminated = dones & ~step.truncated
            steps.append(
                Transitions(
                    rows, stored, rewards.astype(float), costs, final_rows, dones, terminated, step.active
                )
            )
            if self.replay_buffer is None:
                self.replay_buffer = ReplayBuffer(steps[-1], self.buffer_size)
            self.replay_buffer.add_step(steps[-1])
            rows = next_rows
            self.internals.set_last_step(new_obs, dones)
            active_count = int(np.count_nonzero(step.active))
            self.num_timesteps += active_count
            self._update_debt += is_training * active_count / self.steps_per_update
            callback.update_locals(locals())
            should_continue = callback.on_step()
        self._finish_rollout(Transitions(*map(np.array, zip(*steps, strict=True))), is_warmup)
        callback.on_rollout_end()
        return should_continue

    def _run_actor(self, features: torch.Tensor) -> torch.Tensor:
        return self.policy.forward(features)

    def _finish_rollout(self, steps: Transitions, is_warmup: bool) -> None:
        if not len(rows := torch.as_tensor(steps.obs[steps.active], device=self.device)):
            return
        self.policy.features_extractor.update_from_rows(rows)
        self.updater.update_statistics(steps, self.constraints.estimator.meter)
        self._update_constraints(self.constraints, self.schedule, steps, slice(None), is_warmup)

    def _update_constraints(
        self,
        constraints: ConstraintTracker,
        schedule: Schedule,
        steps: Transitions,
        agents: slice,
        is_warmup: bool,
    ) -> None:
        """Update the estimates and λ from the steps of `agents`."""
        uses_prior = self.uses_lambda_prior and self.num_timesteps <= schedule.feedback_step
        gain_steps = compute_gain_steps(self.policy.head, self.num_timesteps)
        rollout = Rollout(*(a[:, agents] for a in (steps.rewards, steps.costs, steps.dones, steps.active)))
        constraints.add_rollout(
            rollout,
            None if is_warmup or uses_prior else steps.active.sum() / gain_steps,
            schedule.get_cost_tolerance(self.num_timesteps) * get_tolerance_factor(self.policy.head),
        )
        schedule.add_rollout(self.num_timesteps, constraints, is_random=is_warmup)
        if uses_prior:
            reward_std = math.sqrt(
                self.updater.get_signal_moments()[1][0] * constraints.estimator.episode_length
            )
            reward_scale = schedule.get_lambda_ramp(self.num_timesteps) * max(
                schedule.reward_gain, reward_std
            )
            constraints.multiplier.assign_values(compute_prior_lambdas(constraints, reward_scale))

    def _prepare_updates(self) -> None:
        estimator, lambdas = self.constraints.estimator, self.constraints.multiplier.values
        gamma = self.gamma or compute_gamma(self.policy.head, estimator)
        self._window_length = compute_window_length(gamma)
        learning_rate = self.learning_rate * self.schedule.get_rate_factor(self.num_timesteps)
        self.updater.prepare_updates(
            gamma, lambdas, estimator.removable_offsets, learning_rate, estimator.meter
        )
        self.logger.record("train/learning_rate", learning_rate)
        self.logger.record("train/gamma", gamma)

    def _train(self) -> None:
        assert self.replay_buffer is not None
        update_count, self._update_debt = divmod(self._update_debt, 1)
        self.internals.update_count += int(update_count)
        row_count, meter = int(update_count) * self.batch_size, self.constraints.estimator.meter
        pass_size = max(1, _MAX_ROWS_PER_PASS // self.batch_size) * self.batch_size
        for start in range(0, row_count, pass_size):
            windows, mask = self.replay_buffer.sample_windows(
                min(pass_size, row_count - start), self._window_length
            )
            batch = self.updater.create_batch(windows, mask, meter)
            with flush_denormals():
                self.updater.run_updates(batch, self.batch_size, self.policy_delay)

    def _dump_scalars(self) -> None:
        if self.ep_info_buffer:
            self.logger.record(
                "rollout/ep_rew_mean", np.mean([episode["r"] for episode in self.ep_info_buffer])
            )
            self.logger.record(
                "rollout/ep_len_mean", np.mean([episode["l"] for episode in self.ep_info_buffer])
            )
        elapsed_seconds = max(time.time_ns() - self.start_time, 1) / 1e9
        self.logger.record("time/fps", int((self.num_timesteps - self._start_step) / elapsed_seconds))
        self.logger.record("train/value_loss", self.updater.losses[0].item())
        self.logger.record("train/cost_value_loss", self.updater.losses[1:].sum().item())
        self.logger.record("train/noise_scale", self.schedule.get_noise_scale(self.num_timesteps))
        self._episode_stats.log_means(self.logger)
        report_constraints(self, self.constraints)
        self.logger.dump(self.num_timesteps)
