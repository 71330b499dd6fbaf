"""Messages that exceed a limit are rejected."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from godot_safe_rl.protocol.limits import measure_nesting


def compute_depth(value):
    items = value.values() if isinstance(value, dict) else value
    return 1 + max(map(compute_depth, items), default=0) if isinstance(value, dict | list) else 0


STRUCTURAL_TEXT = st.text('[]{}"\\a', max_size=5)


@given(
    st.recursive(
        STRUCTURAL_TEXT,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(STRUCTURAL_TEXT, inner, max_size=3),
    )
)
def test_measure_nesting_ignores_brackets_in_strings(value):
    assert measure_nesting(json.dumps(value).encode()) == compute_depth(value)


# Performs a handshake with a peer that responds with each message in turn, within 1 GB and 10 s of CPU time.
RESOURCE_LIMITED_SCRIPT = """
import json, resource, socket, sys, threading
from godot_safe_rl import GameError
from godot_safe_rl.protocol.framing import Listener
from godot_safe_rl.backends.connect import connect_game
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.handshake import HandshakeOptions

resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
extension = {"protocol": 2, "version": "0.3.0", "agents": ["a"], "engine": "4", "action_repeat": 1}
game = {"observation_space": {"obs": {"size": [1]}}}
game["action_space"] = {"go": {"size": 1, "action_type": "discrete"}}
oversized = {"go": {"size": 10**12, "action_type": "continuous"}}
messages = [
    game | {"n_agents": 10**12},
    game | {"safe_rl": extension | {"agents": ["a"] * 70_000}},
    game | {"safe_rl": extension | {"cost_names": ["a"] * 2000}},
    game | {"safe_rl": extension, "observation_space": {"obs": {"size": [10**5] * 3}}},
    game | {"safe_rl": extension, "action_space": oversized},
]
payloads = [json.dumps(message).encode() for message in messages] + [b"[" * 10**7]
for data in [len(payload).to_bytes(4, "little") + payload for payload in payloads] + [b"\\0\\0\\0\\x80"]:
    listener = Listener()
    with socket.create_connection(("127.0.0.1", listener.port)) as peer:
        threading.Thread(target=peer.sendall, args=[data]).start()
        try:
            connect_game(GameConnection(listener.accept(5)), HandshakeOptions())
        except GameError as error:
            print(error)
"""


@pytest.mark.linux
def test_handshake_over_each_limit_fails_with_bounded_memory_and_time():
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(
        [sys.executable, "-c", RESOURCE_LIMITED_SCRIPT], capture_output=True, text=True, env=environment
    )
    limits = ["65,536", "65536", "1024", "16,777,216", "65,536", "100 deep", "268,435,456"]
    assert [limit in line for limit, line in zip(limits, result.stdout.splitlines(), strict=True)] == [
        True
    ] * 7
