import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.constraints.budget import Budget, override_budgets, parse_threshold, select_costs

GAME = [Budget("hazard", 5), Budget("speed", 1.5)]


def test_override_budgets_replaces_one_and_preserves_order():
    assert override_budgets(GAME, [" hazard = 2 "], []) == [Budget("hazard", 2), Budget("speed", 1.5)]


def test_override_budgets_unnamed_option_requires_single_cost():
    assert override_budgets([], ["3"], ["lava"]) == [Budget("lava", 3)]
    assert override_budgets([], ["3"], []) == [Budget("cost", 3)]
    with pytest.raises(UsageError, match=r"several costs \(hazard, speed\)"):
        override_budgets(GAME, ["3"], [])


@pytest.mark.parametrize("value", [-1, "nan", "inf", "", "0,5", None, True, [1]])
def test_parse_threshold_invalid_limit_raises(value):
    with pytest.raises(UsageError, match="'lava'"):
        parse_threshold({"lava": value})


@given(st.text() | st.from_regex(r"\w{0,3}=?-?\d{0,3}[.,e]?\d{0,3}", fullmatch=True))
def test_override_budgets_fuzzed_text_parses_or_raises(text):
    try:
        budgets = override_budgets([], [text], ["lava"])
    except UsageError:
        return
    assert 0 <= budgets[0].limit < np.inf


def test_select_costs_sums_total_and_rejects_unknown_name():
    costs = {"hazard": np.array([1.0, 0]), "speed": np.array([2.0, 3])}
    assert select_costs(costs, ["cost", "speed"], 2).tolist() == [[3, 2], [3, 3]]
    with pytest.raises(UsageError, match=r"only sends: hazard, speed. Did you mean 'hazard'"):
        select_costs(costs, ["Hazard"], 2)
    with pytest.raises(UsageError, match="no cost at all"):
        select_costs({}, ["cost"], 2)
