"""The child runs of presets and policies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import UsageError
from godot_safe_rl.storage.child_names import decode_name, encode_name
from godot_safe_rl.storage.run_directory import RunDirectory


@given(st.text(min_size=1, max_size=16) | st.sampled_from(["..", "nul", "com1", "a/b", "%41"]))
def test_encode_name_is_reversible_and_portable(name):
    encoded = encode_name(name)
    assert decode_name(encoded) == name
    assert not set(encoded) & set("./\\: ")
    assert encoded not in ("nul", "com1")
    assert name.swapcase() == name or encoded.lower() != encode_name(name.swapcase()[:16]).lower()


def test_select_child_with_unknown_name_lists_known_names(example_run):
    run = RunDirectory(example_run)
    run.get_preset("Bold").save_record(run.load_record())
    assert run.select_child(None, "Bold").path == run.get_preset("Bold").path
    assert run.select_child(None, "default") is run
    with pytest.raises(UsageError, match=r"has only: default, Bold\. Did you mean 'Bold'"):
        run.select_child(None, "bold")
    run.get_policy("guard").save_record(run.load_record())
    with pytest.raises(UsageError, match="Give --policy-name one of: guard"):
        run.select_child(None, None)
