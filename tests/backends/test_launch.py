"""Launches and attaches to games."""

import socket
from contextlib import closing, suppress

import psutil
import pytest

from godot_safe_rl import UsageError
from godot_safe_rl.backends import launch as launching
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.engine.project import prepare_command
from godot_safe_rl.protocol.framing import Listener
from godot_safe_rl.protocol.handshake import HandshakeOptions
from support.envs import make_zero_actions
from support.processes import find_free_port


@pytest.fixture
def add_unrelated_clients(monkeypatch):
    """Four clients connect to each new port before the game: closed, idle, HTTP, and with a wrong token."""
    clients, wrong_token_hello = [], b'\x5b\0\0\0{"type":"hello","token":"%s"}' % (b"0" * 64)

    class ListenerWithClients(Listener):
        def __init__(self, port=0, **options):
            super().__init__(port, **options)
            socket.create_connection(("127.0.0.1", self.port)).close()
            for payload in (b"", b"GET / HTTP/1.1\r\n\r\n", wrong_token_hello):
                clients.append(socket.create_connection(("127.0.0.1", self.port)))
                clients[-1].sendall(payload)

    yield lambda: monkeypatch.setattr(launching, "Listener", ListenerWithClients)
    assert clients
    for client in clients:
        with client, suppress(ConnectionResetError):
            assert client.recv(1) == b""


def test_process_launcher_with_unrelated_clients_connects_to_game(add_unrelated_clients, launch_case):
    add_unrelated_clients()
    env = launch_case("counter", agents=2, processes=2)
    env.reset()
    assert env.step(make_zero_actions(env))[1].tolist() == [8, 8]


def test_process_launcher_with_wrong_token_identifies_game_by_socket(add_unrelated_clients, launch_case):
    add_unrelated_clients()
    assert launch_case("counter", trainer_token="wrong").reset().shape == (1, 7)


def test_worker_launcher_with_unrelated_clients_connects_to_workers(
    add_unrelated_clients, project, spawn_process
):
    port = find_free_port()
    spawn_process(*prepare_command(project, None).arguments, "--headless", f"--port={port}")
    with closing(launching.attach_game(port, HandshakeOptions())) as host:
        add_unrelated_clients()
        with GameGroup.launch(launching.WorkerLauncher(host, [3]), 0) as games:
            assert games.num_envs == 3


@pytest.mark.linux
def test_listener_binds_loopback_unless_host_is_given(project, spawn_process):
    with closing(Listener()) as listener:
        addresses = [c.laddr.ip for c in psutil.Process().net_connections() if c.laddr.port == listener.port]
    assert addresses == ["127.0.0.1"]
    port = find_free_port()
    spawn_process(
        *prepare_command(project, None).arguments, "--headless", f"--port={port}", "--trainer_host=127.0.0.2"
    )
    with closing(launching.attach_game(port, HandshakeOptions(), "127.0.0.2")) as host:
        (worker,) = launching.WorkerLauncher(host, [2], address="127.0.0.2")(0)
        assert len(worker.spec.agents) == 2
        worker.close()


def test_distribute_agents_splits_evenly():
    assert launching.distribute_agents(5, 2) == [3, 2]
    assert launching.distribute_agents(1, None) == [1]
    with pytest.raises(UsageError):
        launching.distribute_agents(1, 2)
