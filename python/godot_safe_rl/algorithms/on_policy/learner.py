"""On-policy models as a `Learner`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from godot_safe_rl.algorithms.common.masking import has_mask_observation, has_masked_logits
from godot_safe_rl.algorithms.common.sb3_learner import (
    Sb3Learner,
    export_optimizer,
    get_model_options,
    get_tensors,
    restore_optimizer,
    select_policy_alias,
)
from godot_safe_rl.algorithms.conversion import convert_to_policy, load_policy_weights
from godot_safe_rl.algorithms.learner import Progress, TrainingObserver
from godot_safe_rl.algorithms.on_policy.callback import LagrangianCallback
from godot_safe_rl.algorithms.on_policy.constrained import (
    ConstrainedAlgorithm,
    compute_learning_rate,
    compute_rollout_sizes,
)
from godot_safe_rl.algorithms.on_policy.masked_policy import MaskedPolicy
from godot_safe_rl.algorithms.on_policy.trust_region import CPO
from godot_safe_rl.constraints.budget import Budget, to_threshold
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.interface import ACTION_MASK, Interface
from godot_safe_rl.storage.checkpoint import Checkpoint
from godot_safe_rl.storage.settings import Settings


class OnPolicyLearner(Sb3Learner):
    model: OnPolicyAlgorithm

    def __init__(self, model: OnPolicyAlgorithm, callback: LagrangianCallback) -> None:
        super().__init__(model, [callback])
        self._callback, self._total_steps = callback, 0

    @classmethod
    def create_factory(
        cls, model_class: Callable[..., ConstrainedAlgorithm]
    ) -> Callable[[VecEnv, Settings, Sequence[Budget], str], "OnPolicyLearner"]:
        def create_learner(
            env: VecEnv, settings: Settings, budgets: Sequence[Budget], device: str
        ) -> "OnPolicyLearner":
            options = get_model_options(settings, budgets)
            model = model_class(select_policy_alias(env), env, device=device, **options)
            model.continues_schedule = True
            return cls(model, model.lagrangian)

        return create_learner

    @classmethod
    def from_plain_ppo(
        cls, env: VecEnv, settings: Settings, budgets: Sequence[Budget], device: str
    ) -> "OnPolicyLearner":
        # PyTorch's idle threads spin, which would take cores from the games.
        torch.set_num_threads(1)
        options = get_model_options(settings, budgets)
        callback_keys = options.keys() & {"constraint_threshold", "lagrange_lambda", "lr_lambda"}
        callback = LagrangianCallback(**{key: options.pop(key) for key in callback_keys})
        sizes = compute_rollout_sizes(env, options.pop("n_steps", None), options.pop("batch_size", None))
        options["policy_kwargs"]["activation_fn"] = torch.nn.ReLU
        options.setdefault("n_epochs", 4)
        space: Any = env.observation_space
        keys = [key for key in space if key != ACTION_MASK] if has_mask_observation(space) else None
        model = PPO(
            MaskedPolicy if has_masked_logits(space, env.action_space) else select_policy_alias(env),
            VecNormalize(env, norm_reward=False, norm_obs_keys=keys),
            options.pop("learning_rate", compute_learning_rate),
            *sizes,
            device="cpu" if device == "auto" else device,
            **options,
        )
        return cls(model, callback)

    @property
    def constraints(self) -> ConstraintTracker:
        return self._callback.constraints

    def learn(self, total_steps: int | None, observer: TrainingObserver) -> None:
        assert total_steps is not None, "`Settings` gives an on-policy run a step count"
        self._total_steps = total_steps
        self.run_model(total_steps, observer)

    def get_progress(self) -> Progress:
        return Progress(min(self._total_steps, self._step_limit), "learning")

    def limit_steps(self, step_count: int) -> None:
        super().limit_steps(step_count)
        if isinstance(self.model, ConstrainedAlgorithm):
            self.model.schedule_end = step_count

    def export_policy(self, interface: Interface) -> Policy:
        return convert_to_policy(self.model, interface, to_threshold(self.constraints.budgets))

    def import_policy(self, policy: Policy, checkpoint: Checkpoint | None) -> None:
        load_policy_weights(self.model, policy)
        if checkpoint and (weights := get_tensors(checkpoint, "policy.mlp_extractor.value_net")):
            self.model.policy.mlp_extractor.value_net.load_state_dict(weights)

    def save_state(self) -> Checkpoint:
        groups: dict[str, Mapping[str, Any]] = {
            name: module.state_dict() for name, module in self._modules.items()
        }
        groups |= export_optimizer(self.model.policy.optimizer, "optimizer")
        groups |= {name: vars(statistics) for name, statistics in self._observation_statistics.items()}
        groups["books"] = self.constraints.export_accounting()
        margins = self.model.margins if isinstance(self.model, CPO) else {}
        return self.create_checkpoint(groups, self._callback.state_dict() | {"margins": margins})

    def load_state(self, checkpoint: Checkpoint) -> None:
        """Format 1 has no accounting and no margins, so those start empty."""
        for name, module in self._modules.items():
            module.load_state_dict(get_tensors(checkpoint, name))
        restore_optimizer(self.model.policy.optimizer, checkpoint, "optimizer")
        for name, statistics in self._observation_statistics.items():
            saved = checkpoint.get_group(name)
            statistics.mean[:], statistics.var[:] = saved["mean"], saved["var"]
            statistics.count = saved["count"].item()
        self._callback.load_state_dict(checkpoint.state)
        self.constraints.restore_accounting(checkpoint.get_group("books"))
        if isinstance(self.model, CPO):
            margins = checkpoint.state.get("margins", {})
            self.model.margins = {name: float(margin) for name, margin in margins.items()}
        self.restore_counters(checkpoint)

    @property
    def _modules(self) -> dict[str, torch.nn.Module]:
        critics = {"critics": self.model.critics} if isinstance(self.model, ConstrainedAlgorithm) else {}
        return {"policy": self.model.policy, **critics}

    @property
    def _observation_statistics(self) -> dict[str, RunningMeanStd]:
        normaliser = self.model.get_vec_normalize_env()
        statistics = normaliser.obs_rms if normaliser else {}
        parts = statistics.values() if isinstance(statistics, dict) else [statistics]
        return {f"normaliser.{index}": part for index, part in enumerate(parts)}
