"""Corrupted messages from the plugin's Sync node."""

import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl import SafeRLError
from godot_safe_rl.backends.connect import connect_game
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.handshake import HandshakeOptions
from support.strategies import mutate_json


class FakeSocket:
    """A socket that returns `messages` in order, and then an error."""

    def __init__(self, messages):
        self.messages = iter(messages)

    def receive(self):
        return json.dumps(next(self.messages, {"type": "error"})).encode()

    def enable_quick_ack(self):
        pass

    def send_json(self, message):
        pass

    def close(self):
        pass


OBS = [{"obs": [0.5]}]
MESSAGES = [
    {
        "n_agents": 1,
        "observation_space": [{"obs": {"size": [1], "space": "box"}}],
        "action_space": [{"go": {"size": 1, "action_type": "continuous"}}],
        "agent_policy_names": ["one"],
    },
    {"returns": ["/root/Agent"]},
    {"returns": [[{"name": "get_info"}]]},
    {"returns": [[{"name": "reward"}]]},
    {"type": "reset", "obs": OBS, "info": [{"cost": 0}]},
    {"returns": [True]},
    {"type": "reset", "obs": OBS},
    *[{"returns": [None]}] * 2,
    {"returns": OBS},
    {"type": "step", "obs": OBS, "reward": [1], "done": [True], "info": [{"cost": 2}]},
    {"returns": [{"cost": 0}]},
]


@given(st.just(MESSAGES) | mutate_json(MESSAGES))
def test_plugin_game_with_corrupted_messages_raises_or_returns_valid_step(messages):
    try:
        game = connect_game(
            GameConnection(FakeSocket(messages if isinstance(messages, list) else [])), HandshakeOptions()
        )
        game.send_reset()
        game.receive_step()
        game.send_actions(np.zeros((1, game.spec.interface.actions[0].size)))
        step = game.receive_step()
    except SafeRLError:
        assert messages != MESSAGES
        return
    assert all(0 <= cost[0] < np.inf for cost in step.costs.values())
    assert np.isfinite(step.rewards).all()
