from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.constraints.budget import Budget, parse_threshold, to_threshold
from godot_safe_rl.constraints.presets import format_preset_option, parse_preset_options, resolve_presets
from godot_safe_rl.errors import UsageError

DEFAULTS = parse_threshold({"lava": 15, "crash": "5% of steps", "goal": "at least 90% of episodes"})
FRAGMENTS = "bold", "lava", "crash", ":", ",", "=", " ", "3", "-1", "nan", "% of steps", "at least ", "\0"
NAMES = st.from_regex(r"[a-z]([a-z /é]{0,4}[a-z])?", fullmatch=True)
LIMITS = st.builds(
    "{}{}{}".format,
    st.sampled_from(["", "at least "]),
    st.decimals(0, 100, places=3),
    st.sampled_from(["", "% of steps", "% of episodes"]),
)


def test_resolve_presets_option_overrides_game_limit_and_keeps_others():
    game_presets = {"bold": {"lava": 30, "crash": "9% of steps"}, "same": {}}
    options = ["bold: lava=35", " very sure : goal = at least 99% of episodes,lava=1"]
    presets = resolve_presets(DEFAULTS, game_presets, options)
    assert {name: to_threshold(budgets) for name, budgets in presets.items()} == {
        "bold": {"lava": 35, "crash": "9% of steps", "goal": "at least 90% of episodes"},
        "same": to_threshold(DEFAULTS),
        "very sure": {"lava": 1, "crash": "5% of steps", "goal": "at least 99% of episodes"},
    }


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["bold"], "NAME: COST=X"),
        (["bold:"], "NAME: COST=X"),
        (["bold: 35"], "NAME: COST=X"),
        (["bold: lava=3 crash=4"], "NAME: COST=X"),
        ([": lava=3"], "name is ''"),
        (["default: lava=3"], "reserved"),
        (["bold: lava=0,5"], "write 0.5 with a point"),
        (["bold: lava=-1"], "'bold' is invalid"),
        (["bold: lava=1, lava=2"], "two budgets for one cost"),
        (["bold: lava=1", "bold: lava=2"], "twice"),
        (["bold: lvaa=1"], "only has budgets for: lava, crash, goal"),
        (["bold: crash=3"], "default budget is 5% of steps"),
        (["bold: lava=at least 3"], "direction"),
    ],
)
def test_resolve_presets_invalid_option_names_cause(options, expected_message):
    with pytest.raises(UsageError, match=expected_message):
        resolve_presets(DEFAULTS, {}, options)


@given(st.text() | st.lists(st.sampled_from(FRAGMENTS)).map("".join))
def test_resolve_presets_any_text_returns_or_raises_usage_error(option):
    with suppress(UsageError):
        (budgets,) = resolve_presets(DEFAULTS, {}, [option]).values()
        assert [(b.name, b.unit) for b in budgets] == [(b.name, b.unit) for b in DEFAULTS]


@given(NAMES, st.dictionaries(NAMES, LIMITS, min_size=1, max_size=3))
def test_format_preset_option_round_trips(name, limits):
    budgets = [Budget.parse(cost, limit) for cost, limit in limits.items()]
    assert parse_preset_options([format_preset_option(name, budgets)]) == {name: budgets}
