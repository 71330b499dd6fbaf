"""curve.json: the reward and the costs of unaudited policies, at other trade-offs than a run's budgets."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, FiniteFloat, PositiveInt, TypeAdapter

from godot_safe_rl.audit.evaluation import Estimate
from godot_safe_rl.constraints.budget import Limit, parse_threshold, to_threshold
from godot_safe_rl.storage import files
from godot_safe_rl.storage.run_directory import RunDirectory

_FILE_NAME = "curve.json"


class CurvePoint(BaseModel):
    cost_name: str
    """The cost whose λ differs from the default preset's."""
    episodes: PositiveInt
    reward: Estimate
    mean_cost: FiniteFloat
    """Of that cost, in its budget's unit."""
    budgets: Annotated[dict[str, Limit], AfterValidator(lambda limits: to_threshold(parse_threshold(limits)))]
    """The changed budgets of a preset that would train about this policy."""


def save_curve(run_directory: RunDirectory, points: list[CurvePoint]) -> None:
    data = TypeAdapter(list[CurvePoint]).dump_json(points, indent=2)
    files.write_atomically(run_directory.path / _FILE_NAME, data)


def load_curve(run_directory: RunDirectory) -> list[CurvePoint]:
    path = run_directory.path / _FILE_NAME
    return files.read_json(path, list[CurvePoint], has_format=False) if path.exists() else []
