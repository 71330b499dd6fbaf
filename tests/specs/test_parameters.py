from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.specs.parameters import Stage, format_final_argument, parse_parameters


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 2 ", [Stage(2, 2)]),
        ("-1..1e1", [Stage(-1, 10)]),
        ("0.5  TO 2", [Stage(0.5, 2)]),
        ("0 then 1 to 2", [Stage(0, 0), Stage(1, 2)]),
        (
            "0 until step 5e4, then 1 until reward -3,then 2",
            [Stage(0, 0, until_step=50_000), Stage(1, 1, until_reward=-3), Stage(2, 2)],
        ),
    ],
)
def test_parse_parameters_reads_each_form(text, expected):
    assert parse_parameters(["wind=9", f"wind ={text}"]) == {"wind": expected}


@pytest.mark.parametrize(
    "option",
    [
        "2",
        "a=",
        "a=0,5",
        "a=2 to 1",
        "a=1e999",
        "a=nan",
        "a=1 until step 5",
        "a=1 then",
        "a=1" + " then 1" * 100,
    ],
)
def test_parse_parameters_rejects_invalid_option(option):
    with pytest.raises(UsageError):
        parse_parameters([option])


@given(st.lists(st.sampled_from([*"a=,.-e 019", "to", "then", "until", "step", "reward", " "])).map("".join))
def test_parse_parameters_on_arbitrary_text_gives_ordered_ranges_or_usage_error(text):
    with suppress(UsageError):
        parameters = parse_parameters([f"a b={text}"])
        assert all(stage.low <= stage.high for stages in parameters.values() for stage in stages)
        assert " " not in format_final_argument(parameters)
