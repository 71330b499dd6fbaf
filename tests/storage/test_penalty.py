from pathlib import Path

import pytest

from godot_safe_rl.algorithms.common.sb3_learner import get_model_options
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.errors import UsageError
from godot_safe_rl.storage.penalty import parse_penalty
from godot_safe_rl.storage.run_record import RunRecord
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.sweep import Job, plan_runs


@pytest.fixture
def settings():
    methods = ["Penalty=speed=0.7, Lava=0.2", "penalty=Lava=0.2,speed=0.7"]
    (settings,) = plan_runs(Settings(Algorithm.AUTO, None, 0), methods, [0])
    return settings


def test_named_penalty_round_trips_through_record_and_options(settings):
    record = RunRecord(game=None, settings=settings)
    assert RunRecord.model_validate_json(record.model_dump_json()).settings == settings
    assert "--penalty=Lava=0.2,speed=0.7" in settings.to_cli_options()
    assert Job(None, settings, Path()).run_directory.path.name == "penalty-Lava-0.2_speed-0.7_seed-0"


def test_named_penalty_sets_constant_lambda_for_each_cost(settings):
    options = get_model_options(settings, [Budget("speed", 1), Budget("Lava", 5)])
    assert (options["lr_lambda"], options["lagrange_lambda"]) == (0, {"Lava": 0.2, "speed": 0.7})


def test_named_penalty_with_missing_cost_raises(settings):
    with pytest.raises(UsageError, match="budgeted costs are Lava, speed, fall"):
        get_model_options(settings, [Budget(name, 1) for name in ("Lava", "speed", "fall")])


@pytest.mark.parametrize("text", ["", "high", "a=", "a=1,2", "a=1,a=2", "=1", "a=-1", "a=nan"])
def test_invalid_penalty_raises(text):
    with pytest.raises(UsageError, match="The penalty is"):
        Settings(Algorithm.PENALTY, None, 0, penalty=parse_penalty(text))
