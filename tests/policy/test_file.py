import json

import numpy as np
import pytest
from hypothesis import given, settings

from godot_safe_rl import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.run_directory import RunDirectory
from support.policy_data import MINIMAL_POLICY, SHARPENED_POLICY, make_discrete_interface
from support.strategies import mutate_json


def load_policy_text(directory, text):
    (directory / "policy.json").write_text(text, encoding="utf-8")
    return RunDirectory(directory).load_policy()


def test_load_policy_with_newer_or_truncated_file_raises_with_path(tmp_path):
    with pytest.raises(UsageError, match=r"policy\.json has format 6"):
        load_policy_text(tmp_path, json.dumps(MINIMAL_POLICY | {"format": 6}))
    with pytest.raises(UsageError, match=r"policy\.json is damaged"):
        load_policy_text(tmp_path, json.dumps(MINIMAL_POLICY)[:50])
    assert load_policy_text(
        tmp_path, "\ufeff" + json.dumps(MINIMAL_POLICY, indent=1).replace("\n", "\r\n")
    ) == Policy(**MINIMAL_POLICY)


def test_policy_with_one_choice_action_loads_and_names_button(tmp_path):
    actions = [{"name": "go", "size": 1, "action_type": "discrete"}]
    data = MINIMAL_POLICY | {
        "interface": MINIMAL_POLICY["interface"] | {"actions": actions},
        "layers": [{"weight": [[1]], "bias": [0]}],
    }
    policy = load_policy_text(tmp_path, json.dumps(data))
    with pytest.raises(UsageError, match="'go' of size 1 is a button"):
        policy.validate_interface(make_discrete_interface(1))


@settings(max_examples=600)
@given(mutate_json(MINIMAL_POLICY) | mutate_json(SHARPENED_POLICY))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_load_policy_with_mutated_file_raises_or_returns_usable_policy(tmp_path_factory, data):
    try:
        policy = load_policy_text(tmp_path_factory.getbasetemp(), json.dumps(data))
    except UsageError:
        return
    name = policy.interface.observations[0].name
    assert policy.create_actor(np.random.default_rng(0))({name: np.zeros((3, 1))}).shape == (3, 1)
