"""Decodes literal, corrupted and invalid frames."""

import json
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from godot_safe_rl import GameError, SafeRLError
from godot_safe_rl.protocol.codec import RESET, STEP, Codec
from godot_safe_rl.protocol.handshake import parse_game_spec
from support.strategies import JSON_VALUES, mutate_json

ENV_INFO = {
    "observation_space": {"obs": {"size": [1], "space": "box"}},
    "action_space": {"go": {"size": 2, "action_type": "discrete"}},
    "safe_rl": {
        **{
            "protocol": 2,
            "version": "0.3.0",
            "packed": True,
            "headless": True,
            "debug": True,
            "action_repeat": 4,
        },
        **{
            "agents": ["A", "B"],
            "cost_names": ["lava"],
            "budgets": {},
            "project": "",
            "scene": "",
            "engine": "",
        },
    },
}
PACKED = struct.pack("<4I 2d 2d 2I 2I 2f 2f", STEP, 1, 2, 0, 0.5, 1.5, 0, 3, 1, 0, 1, 0, 10, 20, 21, 11)
MESSAGE = {
    "type": "step",
    "obs": [{"obs": [10]}, {"obs": [20]}],
    "reward": [0.5, 1.5],
    "info": [{"costs": {"lava": 0}}, {"costs": {"lava": 3}}],
    "ended": [1, 0],
    "truncated": [1, 0],
    "final_obs": [{"obs": [21]}, {"obs": [11]}],
}


pytestmark = pytest.mark.filterwarnings("ignore:godot-safe-rl is version")


def decode_frame(payload):
    return Codec(parse_game_spec(ENV_INFO)).decode(payload, STEP)


def test_decode_with_literal_frames_returns_their_values():
    for payload in (PACKED, json.dumps(MESSAGE).encode()):
        step = decode_frame(payload)
        assert (step.obs.tolist(), step.final_obs.tolist()) == ([[10], [20]], [[11], [21]])
        assert (step.rewards.tolist(), step.costs["lava"].tolist()) == ([0.5, 1.5], [0, 3])
        assert (step.dones.tolist(), step.truncated.tolist()) == ([True, True], [False, True])


def test_decode_with_changed_agents_applies_ids_from_next_step():
    codec = Codec(parse_game_spec(ENV_INFO))
    changes = json.dumps({"agents": {"0": [2, "C"], "1": [-1, ""]}}).encode()
    agent_ids = [codec.decode(payload, STEP).agent_ids for payload in (PACKED + changes, PACKED)]
    assert np.array_equal(agent_ids, [[0, 1], [2, -1]])


def splice_frame(start, length, insert):
    return PACKED[:start] + insert + PACKED[start + length :]


@settings(max_examples=500)
@given(
    st.builds(splice_frame, st.integers(0, len(PACKED)), st.integers(0, 4), st.binary(max_size=4))
    | mutate_json(MESSAGE).map(lambda message: json.dumps(message).encode())
    | st.builds(
        lambda key, value: PACKED + json.dumps({key: value}).encode(),
        st.sampled_from(["info", "cost_names", "waiting", "agents"]),
        JSON_VALUES,
    )
)
def test_decode_with_corrupted_frame_raises_or_returns_valid_step(payload):
    try:
        step = decode_frame(payload)
    except GameError:
        assert payload not in (PACKED, json.dumps(MESSAGE).encode())
        return
    assert (step.obs.shape, step.obs.dtype, step.final_obs.shape[1:]) == ((2, 1), np.float32, (1,))
    for values in (step.rewards, step.dones, step.truncated, *step.costs.values()):
        assert values.shape == (2,)
    assert not (step.truncated & ~step.dones).any()
    assert step.extras.keys() <= {0, 1}
    assert all((np.isfinite(values) & (values >= 0)).all() for values in step.costs.values())
    assert len(step.final_obs) == step.dones.sum()
    assert all(np.isfinite(values).all() for values in (step.obs, step.final_obs, step.rewards))
    assert (step.costs["lava"] >= 0).all()


@given(mutate_json(ENV_INFO).filter(lambda message: isinstance(message, dict)))
def test_parse_game_spec_with_corrupted_message_raises_or_returns_valid_spec(message):
    try:
        spec = parse_game_spec(message)
    except SafeRLError:
        return
    assert spec.agents
    assert all(observation.width > 0 for observation in spec.interface.observations)


@pytest.mark.parametrize(
    ("offset", "layout", "value", "cause"),
    [
        (0, "<I", RESET, "frame type is 2, but 1 was expected"),
        (4, "<I", 2000, "2,000 costs. The limit is 1,024"),
        (24, "<d", np.nan, "^B sent NaN.* the reward"),
        (32, "<d", -1, "^A sent .* the cost 'lava'"),
        (40, "<d", np.inf, "^B sent .* the cost 'lava'"),
        (48, "<I", 0, r"ended=\[0, 0\] has a duplicate"),
        (48, "<I", 2, "malformed step: index 2 is out of bounds"),
        (64, "<f", np.nan, r"^A sent .* 'obs' at \[0\]"),
        # The first final observation is B's, because `ended` is [1, 0].
        (72, "<f", np.inf, r"^B sent .* 'obs' at \[0\]"),
    ],
)
def test_decode_with_invalid_packed_field_names_the_cause(offset, layout, value, cause):
    with pytest.raises(GameError, match=cause):
        decode_frame(splice_frame(offset, struct.calcsize(layout), struct.pack(layout, value)))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"type": "reset"}, "frame type is 2"),
        ({"type": "error", "message": "reported by the game"}, "^reported by the game$"),
        ({"reward": [0.5]}, "malformed step"),
        ({"reward": [None, 1.5]}, "^A sent .* the reward"),
        ({"info": [{"costs": {"ice": 0}}] * 2}, r"costs are \['ice'\], and were \['lava'\]"),
        ({"info": [{"costs": {"lava": 0}}, {"costs": {}}]}, "malformed step: 'lava'"),
        ({"ended": [-1, 0]}, "negative agent index"),
        ({"final_obs": []}, "malformed step"),
    ],
)
def test_decode_with_invalid_json_field_names_the_cause(changes, cause):
    with pytest.raises(GameError, match=cause):
        decode_frame(json.dumps(MESSAGE | changes).encode())


def test_decode_with_truncated_frame_raises_at_every_length():
    for length in range(len(PACKED)):
        with pytest.raises(GameError, match="malformed step"):
            decode_frame(PACKED[:length])
