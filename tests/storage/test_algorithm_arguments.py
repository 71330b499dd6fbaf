"""`--set KEY=VALUE`."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import GodotSafeWrapper, UsageError
from godot_safe_rl.algorithms.registry import create_learner
from godot_safe_rl.constraints.budget import Budget
from godot_safe_rl.storage.algorithm_arguments import ARGUMENT_TYPES, parse_algorithm_arguments
from godot_safe_rl.storage.settings import Algorithm, Settings
from godot_safe_rl.training.game_source import GameSource


def test_parse_algorithm_arguments_converts_values():
    options = ["gamma=0.5", " gamma = .9", "buffer-size=1e5", "net_arch=[32, 16]"]
    expected = {"gamma": 0.9, "buffer_size": 100_000, "net_arch": [32, 16]}
    assert parse_algorithm_arguments(options, "auto") == expected


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("gama=0.9", "Did you mean 'gamma'"),
        ("tau=0.1", "needs one of --algo td3-lagrangian"),
        ("gamma=0,9", "valid number"),
        ("gamma=1.5", "less than 1"),
        ("gamma=nan", "gamma is 'nan'"),
        ("n_epochs=2.5", "valid integer"),
    ],
)
def test_parse_algorithm_arguments_names_the_problem(option, message):
    with pytest.raises(UsageError, match=message):
        parse_algorithm_arguments([option], "cpo")


@given(st.sampled_from(list(ARGUMENT_TYPES["auto"])), st.text() | st.floats().map(str))
def test_parse_algorithm_arguments_on_arbitrary_value_returns_key_or_usage_error(key, value):
    with suppress(UsageError):
        assert list(parse_algorithm_arguments([f"{key}={value}"], "auto")) == [key]


@pytest.mark.parametrize("algo", [algo for algo in Algorithm if algo is not Algorithm.AUTO])
def test_create_learner_accepts_every_listed_argument(algo):
    options = []
    for key in ARGUMENT_TYPES[algo.value]:
        is_count = key.startswith(("n_", "net_", "image_")) or key.endswith(
            ("_size", "_starts", "_delay", "_width")
        )
        options.append(f"{key}={8 if is_count else 0.5}")
    settings = Settings(algo, 64, 0, penalty=1.0 if algo is Algorithm.PENALTY else None, set=tuple(options))
    with GameSource("SafeSailing-v0", None, None).launch_headless(2, 0) as games:
        learner = create_learner(GodotSafeWrapper(games), settings, [Budget("cost", 1)], "cpu")
        assert (learner.hyperparameters["gamma"], learner.hyperparameters["batch_size"]) == (0.5, 8)
        assert len(learner.export_policy(games.interface).layers[0].bias) == 8
