"""The interface between an algorithm and the run loop, checkpoints and policy selection."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.specs.step import Array, Obs
from godot_safe_rl.storage.checkpoint import Checkpoint


class Progress(NamedTuple):
    total_steps: int
    """The step count at which training is now expected to end."""
    phase: str
    has_converged: bool = False
    """Whether the learner stopped by itself, with its current policy estimated to hold every budget."""


class TrainingObserver(Protocol):
    """A learner calls these methods in this order, once for each rollout."""

    def on_rollout_start(self) -> None:
        """The learner's state is consistent, and can be saved until `on_update_start`."""

    def on_update_start(self) -> None:
        """The learner's state is inconsistent until the next `on_rollout_start`."""

    def on_constraints_updated(self) -> None:
        """`Learner.constraints` has the estimates for the policy that collected this rollout."""

    def on_scalars(self, step_count: int, scalars: Mapping[str, float]) -> None:
        """Receive the values to log, by TensorBoard tag."""


class Learner(Protocol):
    """An algorithm bound to an environment. `algorithms.registry` creates one from a run's settings."""

    @property
    def step_count(self) -> int:
        """The agent steps that the weights have learned from."""

    @property
    def constraints(self) -> ConstraintTracker: ...

    @property
    def hyperparameters(self) -> dict[str, Any]:
        """JSON data for the run's record."""

    def learn(self, total_steps: int | None, observer: TrainingObserver) -> None:
        """Continue until `step_count` reaches `total_steps`, or with None until the learner is finished."""

    def get_progress(self) -> Progress: ...

    def limit_steps(self, step_count: int) -> None:
        """Shorten the running `learn` call and its schedules, so that it ends by `step_count`."""

    def postpone_convergence(self) -> None:
        """The task is still changing, so a plateau up to this step does not end training."""

    def extend_training(self, audited_costs: Mapping[str, float]) -> None:
        """Prepare a converged learner to `learn` from a reset, given each failed cost's audited mean."""

    def compute_actions(self, obs: Obs) -> Array:
        """Evaluate the policy without exploration noise, on a batch of observations."""

    def export_policy(self, interface: Interface) -> Policy: ...

    def import_policy(self, policy: Policy, checkpoint: Checkpoint | None) -> None:
        """Initialise from another run's `policy`, and from whatever fits in that run's `checkpoint`."""

    def save_state(self) -> Checkpoint:
        """Its `state` includes `constraints.state_dict()`."""

    def load_state(self, checkpoint: Checkpoint) -> None: ...

    def save_experience(self) -> Checkpoint | None:
        """Return any replay buffer. It is large and optional, so it is stored apart from the state."""

    def load_experience(self, experience: Checkpoint) -> None: ...
