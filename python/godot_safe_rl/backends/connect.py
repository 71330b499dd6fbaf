"""Selects the backend for a connection, from the game's handshake response."""

from godot_safe_rl.backends.godot_rl_plugin import PluginGame
from godot_safe_rl.backends.safe_sync import SafeSyncProcess
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.handshake import HandshakeOptions, parse_game_spec, perform_handshake
from godot_safe_rl.specs.game import Game


def connect_game(connection: GameConnection, options: HandshakeOptions) -> Game:
    with connection.close_on_error(), connection.annotate_errors(malformed="env_info message"):
        env_info = perform_handshake(connection, options)
        if "safe_rl" in env_info:
            specs = [parse_game_spec(entry) for entry in (env_info, *env_info.get("other_policies", []))]
            return SafeSyncProcess(connection, specs).games[specs[0].policy_name]
        return PluginGame(connection, env_info, options.policy_name)
