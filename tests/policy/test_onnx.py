import numpy as np
import onnx
import onnxruntime
import pytest

from godot_safe_rl import UsageError
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.policy.onnx import to_onnx
from support.policies import (
    ACTIONS,
    assert_same_distribution,
    compute_python_actions,
    make_interface,
    make_random_model,
    sample_observations,
)
from support.policy_data import MINIMAL_POLICY, make_discrete_interface


def compute_plugin_actions(policy, obs):
    """Runs the model, and reads its output as the godot-rl plugin's Sync node does."""
    data = to_onnx(policy, "")
    onnx.checker.check_model(data, full_check=True)
    onnxruntime.set_seed(0)
    session = onnxruntime.InferenceSession(data)
    states = np.ones(len(obs["b"]), np.float32)
    output, states_out = session.run(["output", "state_outs"], obs | {"state_ins": states})
    assert (session.get_outputs()[0].shape[1], states_out.shape) == (output.shape[1], states.shape)
    actions = policy.interface.actions
    is_continuous = not any(action.is_discrete for action in actions)
    columns, offset = [], 0
    for action in actions:
        part = output[:, offset : offset + action.size]
        columns.append(part.argmax(axis=1, keepdims=True) if action.is_discrete else part)
        offset += action.size * (1 if action.is_discrete or is_continuous else 2)
    assert offset == output.shape[1]
    return np.hstack(columns)


@pytest.mark.parametrize("style", ["ours", "sharpened", "plain"])
@pytest.mark.parametrize("kind", ACTIONS)
def test_onnx_model_for_each_action_type_matches_numpy_actions(kind, style):
    from godot_safe_rl.algorithms.conversion import convert_to_policy

    interface = make_interface(kind)
    sampled = convert_to_policy(make_random_model(interface, style), interface, {})
    mean = sampled.model_copy(update={"action_mode": "mean"})
    _, obs = sample_observations(interface, 10_000)
    np.testing.assert_allclose(
        compute_plugin_actions(mean, obs), compute_python_actions(mean, obs), rtol=0, atol=1e-4
    )
    constant_obs = {name: np.full_like(part, 3) for name, part in obs.items()}
    assert_same_distribution(
        compute_plugin_actions(sampled, constant_obs), compute_python_actions(sampled, constant_obs)
    )


def test_to_onnx_with_stored_button_policy_names_action():
    policy = Policy.model_validate(MINIMAL_POLICY | {"interface": make_discrete_interface(1)})
    with pytest.raises(UsageError, match="'go' is declared with size 1"):
        to_onnx(Policy.model_validate_json(policy.model_dump_json()), "")
    policy.validate_interface(make_discrete_interface(2))
