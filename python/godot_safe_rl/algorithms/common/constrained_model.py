"""The interface that every constrained SB3 model adds: budgets, λ, diagnosis, and their persistence."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import open_path
from stable_baselines3.common.vec_env import VecEnv

from godot_safe_rl.algorithms.common.env_costs import prepare_env
from godot_safe_rl.algorithms.common.sb3_adapter import ExtensibleAlgorithm, ModelInternals
from godot_safe_rl.algorithms.common.zip_migration import load_moved_objects
from godot_safe_rl.constraints.budget import TOTAL, Budget, Limit, Threshold, parse_threshold, to_threshold
from godot_safe_rl.constraints.diagnosis import Finding
from godot_safe_rl.constraints.tracker import ConstraintTracker
from godot_safe_rl.errors import UsageError

_THRESHOLD = "constraint_threshold"


class ConstrainedModel(ExtensibleAlgorithm):
    """`constraints` is the only holder of the budgets and λ. The other attributes are views of it."""

    constraints: ConstraintTracker
    uses_lambda_prior = False
    """Whether the learner derives its first λ values, which it stops doing once the user assigns one."""

    @property
    def constraint_threshold(self) -> dict[str, Limit] | None:
        """The budgets by cost name, or None until they are known. It can be assigned."""
        return to_threshold(self.constraints.budgets) if self.constraints.has_budgets else None

    @constraint_threshold.setter
    def constraint_threshold(self, threshold: Threshold | None) -> None:
        if threshold is not None:
            self.constraints.set_budgets(parse_threshold(threshold))

    @property
    def lagrange_lambda(self) -> float:
        """The first budget's λ, in reward per unit of cost. It can be assigned."""
        return self.constraints.multiplier.first_value

    @lagrange_lambda.setter
    def lagrange_lambda(self, value: float) -> None:
        self.lagrange_lambdas = {next(iter(self.lagrange_lambdas), TOTAL): value}

    @property
    def lagrange_lambdas(self) -> dict[str, float]:
        """Each budget's λ. Assigning it changes those that are named, and training continues from there."""
        return self.constraints.multiplier.values_by_name

    @lagrange_lambdas.setter
    def lagrange_lambdas(self, values: Mapping[str, float]) -> None:
        multiplier = self.constraints.multiplier
        if unknown_names := values.keys() - multiplier.cost_names:
            raise UsageError(
                f"There is no budget for {min(unknown_names)!r}, so it has no λ. "
                f"The budgets are for: {', '.join(multiplier.cost_names) or 'none'}."
            )
        multiplier.assign_values(values)
        self.uses_lambda_prior = False

    @property
    def diagnosis(self) -> list[Finding]:
        """The failure modes that training shows, if any."""
        return self.constraints.findings

    def build_model(self) -> None:
        super().build_model()
        # SB3's `load` writes saved attributes into __dict__, bypassing the property.
        self.constraint_threshold = vars(self).pop(_THRESHOLD, None)

    def save(self, path: Any, exclude: Any = None, include: Any = None) -> None:
        vars(self)[_THRESHOLD] = self.constraint_threshold
        try:
            super().save(path, [*(exclude or []), "constraints"], include)
        finally:
            del vars(self)[_THRESHOLD]

    @classmethod
    def load(
        cls,
        path: str | Path | io.BufferedIOBase,
        env: Any = None,
        device: Any = "auto",
        custom_objects: dict[str, Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """As SB3's `load`. It also opens the zips of earlier releases."""
        file = open_path(path, "r", suffix="zip")
        archive = file.read()
        if file is not path:
            file.close()
        custom_objects = load_moved_objects(archive, custom_objects or {})
        return super().load(io.BytesIO(archive), env, device, custom_objects, *args, **kwargs)


def get_env_budgets(env: VecEnv) -> list[Budget]:
    """Return the budgets that `env` itself declares, if any."""
    return parse_threshold(getattr(env.unwrapped, "budgets", {}))


def resolve_budgets(model: BaseAlgorithm, constraints: ConstraintTracker) -> Sequence[Budget]:
    """Default the budgets to those of the model's env, and raise unless that env has their costs."""
    env = model.get_env()
    assert env is not None
    if not constraints.has_budgets:
        if not (budgets := get_env_budgets(env)):
            raise UsageError(
                "There is no budget. Set one on the game's SafeSync, or pass constraint_threshold."
            )
        constraints.set_budgets(budgets)
    prepare_env(env, ModelInternals(model).total_steps - model.num_timesteps)
    validate_costs = getattr(env.unwrapped, "validate_costs", None)
    if validate_costs and validate_costs(constraints.multiplier.cost_names):
        ModelInternals(model).reset_env()
    return constraints.budgets
