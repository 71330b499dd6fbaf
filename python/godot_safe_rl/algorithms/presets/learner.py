"""`PresetTD3` as a `Learner`."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.common.metrics import get_constraint_scalars
from godot_safe_rl.algorithms.common.sb3_learner import Sb3Learner, get_model_options, select_policy_alias
from godot_safe_rl.algorithms.conversion import convert_to_policy
from godot_safe_rl.algorithms.learner import TrainingObserver
from godot_safe_rl.algorithms.off_policy.learner import OffPolicyLearner
from godot_safe_rl.algorithms.off_policy.schedule import Schedule
from godot_safe_rl.algorithms.presets.preset_td3 import PresetTD3
from godot_safe_rl.constraints.budget import Budget, to_threshold
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.errors import TrainingWarning
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.specs.step import Array, Obs
from godot_safe_rl.storage.checkpoint import Checkpoint
from godot_safe_rl.storage.settings import Settings

_CURVE_POINTS_PER_COST = 5


class PresetLearner(OffPolicyLearner):
    """The methods of `Learner` refer to the default preset. `presets` has the budgets of the others."""

    model: PresetTD3

    def __init__(
        self,
        env: VecEnv,
        settings: Settings,
        budgets: Sequence[Budget],
        device: str,
        presets: Mapping[str, Sequence[Budget]],
    ) -> None:
        options: dict[str, Any] = {"device": device, "has_curve": bool(settings.curve)}
        options |= get_model_options(settings, budgets)
        Sb3Learner.__init__(self, PresetTD3(select_policy_alias(env), env, presets, **options))

    def learn(self, total_steps: int | None, observer: TrainingObserver) -> None:
        super().learn(total_steps, observer)
        for name in self.model.preset_schedules:
            self._diagnose_preset(name)

    def extend_presets(self, audited_costs: Mapping[str, Mapping[str, float]]) -> None:
        """As `extend_training`, given the failed costs of each preset that must train further."""
        self.model.pending_names = list(audited_costs)
        for name, tracker in self.model.trackers.items():
            self._prepare_extension(tracker, audited_costs.get(name, {}))

    def get_constraints(self, preset: str) -> ConstraintTracker:
        return self.model.trackers[preset]

    def has_converged(self, preset: str) -> bool:
        """Whether `preset` has been within its targets. Its policy should be exported at that step."""
        return preset not in self.model.pending_names

    def select_scalars(self, preset: str, scalars: Mapping[str, float]) -> dict[str, float]:
        """Replace the episode means and the constraint tags of `scalars` with those of `preset`."""
        tracker = self.model.trackers[preset]
        values = {tag: x for tag, x in scalars.items() if not tag.startswith(("constraint/", "rollout/"))}
        if tracker.episode_reward is not None:
            values["rollout/ep_rew_mean"] = tracker.episode_reward
            values["rollout/ep_len_mean"] = tracker.estimator.episode_length
        return values | get_constraint_scalars(tracker)

    def compute_actions(self, obs: Obs) -> Array:
        self._select_preset(DEFAULT_PRESET)
        return super().compute_actions(obs)

    def export_policy(self, interface: Interface, preset: str = DEFAULT_PRESET) -> Policy:
        self._select_preset(preset)
        return convert_to_policy(self.model, interface, to_threshold(self.model.trackers[preset].budgets))

    def export_curve_policies(self, interface: Interface) -> Iterator[tuple[str, Policy]]:
        """For each cost, yield its name with policies whose λ for it ranges from 0 to above the default's."""
        model, fractions = self.model, np.linspace(0, 1, _CURVE_POINTS_PER_COST)
        for index, name in enumerate(model.cost_names):
            for condition in model.conditioning.get_curve_conditions(np.array(index), fractions):
                model.updater.export_actor(model.policy, condition)
                yield name, convert_to_policy(model, interface, {})

    def import_policy(self, policy: Policy, checkpoint: Checkpoint | None) -> None:
        super().import_policy(policy, checkpoint)
        self.model.updater.import_actor(self.model.policy)

    def save_state(self) -> Checkpoint:
        self._select_preset(DEFAULT_PRESET)
        groups, states = {}, {}
        for index, (name, schedule) in enumerate(self.model.preset_schedules.items()):
            groups[f"preset{index}"] = self.model.trackers[name].export_accounting()
            states[name] = self.model.trackers[name].state_dict() | {"schedule": asdict(schedule)}
        base, presets = super().save_state(), Checkpoint.from_groups(groups, {"presets": states})
        return Checkpoint(base.arrays | presets.arrays, base.state | presets.state)

    def load_state(self, checkpoint: Checkpoint) -> None:
        model, states = self.model, checkpoint.state["presets"]
        if list(states) != list(model.preset_schedules):
            raise ValueError(
                f"its presets are {list(states)}, but the run has {list(model.preset_schedules)}"
            )
        super().load_state(checkpoint)
        for index, (name, state) in enumerate(states.items()):
            model.trackers[name].load_state_dict(state)
            model.trackers[name].restore_accounting(checkpoint.get_group(f"preset{index}"))
            model.preset_schedules[name] = TypeAdapter(Schedule).validate_python(state["schedule"])

    def _diagnose_preset(self, name: str) -> None:
        """As the model does for the default preset, but with `name` in each finding."""
        tracker = self.model.trackers[name]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", TrainingWarning)
            tracker.update_findings(self.step_count, self.step_count, force=True)
        tracker.findings = [replace(f, message=f"Preset {name!r}: {f.message}") for f in tracker.findings]
        for finding in tracker.findings:
            warnings.warn(finding.message, TrainingWarning, stacklevel=1)

    def _select_preset(self, name: str) -> None:
        conditions = self.model.conditioning.get_preset_conditions()
        self.model.updater.export_actor(self.model.policy, conditions[list(self.model.trackers).index(name)])
