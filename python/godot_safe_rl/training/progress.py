"""The progress events of a training run, which `--piped` writes for the editor's dock and `compare`."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, Field

from godot_safe_rl.constraints.budget import Unit
from godot_safe_rl.training.events import events


class CostProgress(BaseModel):
    budget: float
    unit: Unit
    direction: str = "at_most"
    mean: float | None
    """In `unit`. None until an episode has ended."""
    multiplier: float | None = Field(alias="lambda")


class ProgressEvent(BaseModel):
    type: Literal["progress"] = "progress"
    steps: int
    total: int
    """The step count at which training is now expected to end."""
    phase: str
    policy_name: str | None = None
    """Set if the run trains several policies."""
    reward: float | None
    costs: dict[str, CostProgress]


def parse_progress_event(line: str) -> ProgressEvent | None:
    """Return None for an event of another type, or for a line that a killed trainer left incomplete."""
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return ProgressEvent.model_validate(event) if event["type"] == "progress" else None


def write_progress_event(status: Mapping[str, Any]) -> None:
    """Write `status` as a `ProgressEvent`. All but the final one of each policy are rate-limited."""
    if status["steps"] >= status["total"] or events.is_due(("progress", status.get("policy_name"))):
        events.write(**ProgressEvent(**status).model_dump(mode="json", by_alias=True))
