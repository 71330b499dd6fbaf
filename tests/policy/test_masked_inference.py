"""Action masks in NumPy inference and in ONNX."""

import numpy as np
import onnxruntime
import pytest

from godot_safe_rl.policy.onnx import to_onnx
from godot_safe_rl.specs.interface import Interface
from support.policies import make_interface
from support.recall import make_linear_policy

ROW_COUNT = 2000


def make_masked_interface(kind, **mask_fields):
    data = make_interface(kind, [("obs", 3)]).model_dump()
    size = sum(action["size"] for action in data["actions"] if action["action_type"] == "discrete")
    mask = {"name": "action_mask", "size": [size], "is_mask": True} | mask_fields
    return Interface(**data | {"observations": [*data["observations"], mask]})


def sample_masked_observations(interface):
    rng, parts = np.random.default_rng(0), []
    for action in filter(lambda action: action.is_discrete, interface.actions):
        parts.append(rng.random((ROW_COUNT, action.size)) < 0.3)
        parts[-1][np.arange(ROW_COUNT), rng.integers(action.size, size=ROW_COUNT)] = True
    values = rng.normal(0, 100, (ROW_COUNT, 3)).astype(np.float32)
    return {"obs": values, "action_mask": np.hstack(parts, dtype=np.float32)}, parts


@pytest.mark.parametrize("action_mode", ["mean", "sampled"])
@pytest.mark.parametrize("kind", ["discrete", "several", "mixed"])
def test_numpy_and_onnx_with_random_masks_select_allowed_choices(kind, action_mode):
    interface = make_masked_interface(kind)
    policy = make_linear_policy(interface, action_mode)
    obs, masks = sample_masked_observations(interface)
    actions = policy.create_actor(np.random.default_rng(0))(obs)
    rows = interface.to_action_rows(actions, ROW_COUNT, interface.find_allowed_outputs(obs))
    numpy_choices = rows[:, -len(masks) :].astype(int).T
    session = onnxruntime.InferenceSession(to_onnx(policy, ""))
    (output,) = session.run(["output"], obs | {"state_ins": np.ones(ROW_COUNT, np.float32)})
    logits = np.split(output[:, -obs["action_mask"].shape[1] :], [masks[0].shape[1]], axis=1)
    for mask, choices, part in zip(masks, numpy_choices, logits, strict=False):
        assert mask[np.arange(ROW_COUNT), choices].all()
        assert mask[np.arange(ROW_COUNT), part.argmax(axis=1)].all()
        assert (choices == part.argmax(axis=1)).all() == (action_mode == "mean")


@pytest.mark.parametrize("fields", [{"size": [4]}, {"name": "mask"}])
def test_interface_with_inconsistent_mask_raises(fields):
    with pytest.raises(ValueError, match="'action_mask' of size 5"):
        make_masked_interface("discrete", **fields)
