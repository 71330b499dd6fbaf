"""Adapts a godot-rl `GodotEnv` or `StableBaselinesGodotEnv`. Only this module uses their internals."""

import atexit
from typing import Any

from godot_safe_rl.backends.connect import connect_game
from godot_safe_rl.backends.godot_rl_plugin import PluginGame
from godot_safe_rl.defaults import TIMEOUT
from godot_safe_rl.errors import UsageError
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.framing import FramedSocket
from godot_safe_rl.protocol.handshake import HandshakeOptions
from godot_safe_rl.specs.game import Game


def adapt_godot_rl_env(env: Any, options: HandshakeOptions) -> list[Game]:
    """Return the games of `env`. They take ownership of its sockets, so `env` must not be used afterwards."""
    return [_adapt_connection(inner, options) for inner in getattr(env, "envs", [env])]


def _adapt_connection(env: Any, options: HandshakeOptions) -> Game:
    atexit.unregister(env._close)
    connection = GameConnection(FramedSocket(env.connection, TIMEOUT if env.proc else None))
    # The plugin's Sync ignores a second handshake, so the reset response identifies the sync node.
    connection.send({"type": "reset"})
    if "final_obs" in connection.receive():
        return connect_game(connection, options)
    with connection.close_on_error():
        # The env has sorted the spaces, so request them from the game in their declared order.
        env_info = {"n_agents": env.num_envs, "agent_policy_names": env.agent_policy_names}
        for key, method in (("observation_space", "get_obs_space"), ("action_space", "get_action_space")):
            connection.send({"type": "call", "method": method})
            env_info[key] = connection.receive()["returns"]
            if len(env_info[key]) != env.num_envs:
                raise UsageError(
                    f"The game has {len(env_info[key])} agents, but only {env.num_envs} are in training. "
                    "Pass its path, not an env."
                )
        return PluginGame(connection, env_info, options.policy_name)
