"""A plain learner behind the per-preset methods of `PresetLearner`, so that a run treats both alike."""

from collections.abc import Mapping

from godot_safe_rl.algorithms.learner import Learner
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.defaults import DEFAULT_PRESET
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.interface import Interface


class SinglePreset:
    """Its only preset is the default."""

    def __init__(self, learner: Learner) -> None:
        self._learner = learner

    def get_constraints(self, preset: str) -> ConstraintTracker:
        return self._learner.constraints

    def export_policy(self, interface: Interface, preset: str) -> Policy:
        return self._learner.export_policy(interface)

    def has_converged(self, preset: str) -> bool:
        """Training ends when this preset converges, so no earlier policy needs to be kept."""
        return False

    def select_scalars(self, preset: str, scalars: Mapping[str, float]) -> Mapping[str, float]:
        return scalars

    def extend_presets(self, audited_costs: Mapping[str, Mapping[str, float]]) -> None:
        self._learner.extend_training(audited_costs[DEFAULT_PRESET])
