"""Length-prefixed messages on a loopback socket."""

import socket
import threading

import pytest

from godot_safe_rl import GameError
from godot_safe_rl.protocol.framing import Listener


def test_framed_socket_reassembles_fragments_and_rejects_oversized_length():
    listener = Listener()
    with socket.create_connection(("127.0.0.1", listener.port)) as peer:
        channel = listener.accept(5)
        peer.sendall(b"\5\0")
        threading.Timer(0.05, peer.sendall, [b"\0\0hello" + (2**31).to_bytes(4, "little")]).start()
        assert channel.receive() == b"hello"
        with pytest.raises(GameError, match="2,147,483,648 bytes"):
            channel.receive()
        channel.close()
