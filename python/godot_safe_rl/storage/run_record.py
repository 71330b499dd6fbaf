"""The schema of run.json."""

import platform
from importlib.metadata import version
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from godot_safe_rl.constraints.budget import Limit
from godot_safe_rl.storage.settings import Settings

_PACKAGES = ("godot-safe-rl", "stable-baselines3", "torch", "gymnasium", "numpy")


class RunRecord(BaseModel):
    """run.json. It is written before the game starts, so that any run can resume, and updated afterwards."""

    format: Literal[1, 2, 3, 4, 5] = 5
    game: str | None
    """The game's path or Gymnasium id. None is SafeRLEnv, and "" a game that the user started."""
    relative_game: str | None = None
    """The game's path relative to the run directory, by which a moved or copied run finds it."""
    settings: Settings
    budgets: dict[str, Limit] | None = None
    game_budgets: dict[str, Limit] | None = None
    """The budgets that the game itself set when training started."""
    agents: PositiveInt | None = None
    partner_names: tuple[str, ...] = ()
    """In a policy's child run, the other policies of the run."""
    agent_share: Annotated[float, Field(gt=0, le=1)] = 1
    """The fraction of the game's agents that this policy's audit measures."""
    hyperparameters: dict[str, Any] = {}
    versions: dict[str, str] = {}


def get_versions(engine: str) -> dict[str, str]:
    return {name: version(name) for name in _PACKAGES} | {
        "python": platform.python_version(),
        "godot": engine,
    }
