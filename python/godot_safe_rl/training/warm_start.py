"""Initialise a new run from another run's policy."""

from pathlib import Path

from godot_safe_rl.algorithms.learner import Learner
from godot_safe_rl.constraints.budget import parse_threshold
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.storage.checkpoint import open_checkpoint
from godot_safe_rl.storage.run_directory import RunDirectory


class WarmStart:
    """The policy comes from the run's policy file, which is the audited one. The value network and each λ
    come from its checkpoint, if it has one: from λ = 0, training would first unlearn the constraints.
    """

    def __init__(self, path: Path, interface: Interface) -> None:
        self._run_directory = RunDirectory(path)
        self._policy = self._run_directory.load_policy()
        self._policy.validate_interface(interface)
        self.is_sharpened = self._policy.sharpening is not None

    def initialise_learner(self, learner: Learner, *, with_lambdas: bool) -> None:
        if not self._run_directory.checkpoint_path.exists():
            learner.import_policy(self._policy, None)
            return
        with open_checkpoint(self._run_directory.checkpoint_path) as checkpoint:
            learner.import_policy(self._policy, checkpoint)
            if with_lambdas:
                # A λ is in reward per unit of its budget, so it transfers only to the same unit.
                units = {(budget.name, budget.unit) for budget in parse_threshold(self._policy.budgets)}
                names = [b.name for b in learner.constraints.budgets if (b.name, b.unit) in units]
                saved = checkpoint.state["multipliers"]
                learner.constraints.multiplier.assign_values({name: saved[name]["value"] for name in names})
