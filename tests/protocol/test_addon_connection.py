"""The addon's side of the connection, with malformed and fragmented messages."""

import json
import time
from contextlib import closing

import pytest
from hypothesis import strategies as st

from godot_safe_rl import GameError
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.protocol.framing import Listener
from support.strategies import draw_examples, mutate_json

MESSAGES = [
    {"type": "action", "action": [{"push": [0.5]}]},
    {"type": "agents", "member": "roll", "indices": [0], "value": 1},
    {"type": "agents", "member": "tick", "indices": [0]},
    {"type": "call", "method": "get_info"},
    {"type": "env_info", "safe_rl": {"packed": True, "speed": 1, "policy_name": "shared_policy"}},
    {"type": "places"},
    {"type": "play"},
    {"type": "policy", "policy": {"format": 2}, "seed": 1},
    {"type": "reset", "seed": 1},
    {"type": "spotlight", "indices": [0], "speed": 1},
    {"type": "status", "steps": 1, "costs": {}},
]


@pytest.fixture
def connected_game(project, spawn_process, tmp_path):
    """A game after its handshake, its socket, and its log file."""
    listener, log = Listener(), tmp_path / "log"
    options = "--headless", "--fixed-fps", "60", f"--port={listener.port}", "--case=counter"
    with log.open("w") as file:
        game = spawn_process(*prepare_command(project, None).arguments, *options, stderr=file)
    with closing(listener.accept(30)) as channel:
        channel.send_json({"type": "env_info"})
        assert json.loads(channel.receive())["n_agents"] == 1
        yield game, channel, log


@pytest.mark.slow
def test_addon_with_malformed_messages_logs_no_script_error(connected_game):
    game, channel, log = connected_game
    json_payloads = (
        st.sampled_from(MESSAGES).flatmap(mutate_json).map(lambda message: json.dumps(message).encode())
    )
    packed_payloads = st.binary(max_size=12).map(lambda tail: b"\3" + tail)
    # A Variant that holds an object, as var_to_bytes_with_objects() writes it.
    serialised_object = b"\x18\0\0\0\4\0\0\0Node\0\0\0\0"
    for payload in [
        *draw_examples(json_payloads | packed_payloads | st.binary(min_size=1), 1500),
        serialised_object,
        b"[" * 100_000,
    ]:
        channel.send(payload)
        channel.send_json({"type": "unknown"})
    channel.send_json({"type": "close"})
    responses = []
    with pytest.raises(GameError, match="closed"):
        responses.extend(iter(channel.receive, None))
    assert (game.wait(10), len(responses) > 1500, json.loads(responses[-1])["type"]) == (0, True, "error")
    assert "SCRIPT ERROR" not in log.read_text(errors="replace")


def test_addon_reassembles_fragments_and_disconnects_on_oversized_length(connected_game):
    game, channel, _ = connected_game
    for fragment in (b"\x10\0", b'\0\0{"type":', b'"reset"}'):
        channel._socket.sendall(fragment)
        time.sleep(0.05)
    assert json.loads(channel.receive())["type"] == "reset"
    channel._socket.sendall((2**31).to_bytes(4, "little"))
    assert game.wait(10) == 0
