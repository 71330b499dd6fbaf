"""Games that use the godot-rl plugin: the copy that GODOT_RL_PLUGIN names, or a stub if it is unset."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from godot_safe_rl.engine.addon import install_addon
from godot_safe_rl.engine.bundled import ADDON_SOURCE
from godot_safe_rl.engine.project import prepare_command
from support.envs import make_zero_actions

GAME_SOURCE = Path(__file__).parents[1] / "plugin_game"
PLUGIN_PATH = Path("addons", "godot_rl_agents")
REAL_PLUGIN = os.environ.get("GODOT_RL_PLUGIN")

TICK, LAST_LENGTH, PUSH, INITIAL_RANDOM = range(4)
with_each_sync = pytest.mark.parametrize("safe_sync", ["", 1])

EXPORT_PRESET = """[preset.0]
name="all"
platform="Linux"
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
"""


def create_game(directory, plugin_root):
    shutil.copytree(GAME_SOURCE, directory, ignore=shutil.ignore_patterns("addons"))
    shutil.copytree(Path(plugin_root, PLUGIN_PATH), directory / PLUGIN_PATH)
    install_addon(ADDON_SOURCE, directory)
    return directory


def create_executable(game, engine, tmp_path):
    """The game as an executable that, like an exported game, runs without the plugin launcher script."""
    prepare_command(game, None)
    path = tmp_path / "game.x86_64"
    path.write_text(f'#!/bin/sh\nexec {shlex.join([str(engine), "--path", str(game)])} "$@"\n')
    path.chmod(0o755)
    return path


def collect_episodes(env, steps):
    """Return the cost, truncation flag and next observation of each of the first agent's episodes."""
    env.reset()
    results = [env.step(make_zero_actions(env)) for _ in range(steps)]
    return [
        (i[0]["ep_cost"], i[0]["TimeLimit.truncated"], obs[0]) for obs, _, dones, i in results if dones[0]
    ]


def play_respawner(launch_case, game, steps=70, **options):
    """Return the cost, reward and truncation flag of each episode, and the count of inactive steps."""
    env = launch_case("", game, script="respawner", **options)
    env.reset()
    infos = [info for _ in range(steps) for info in env.step(make_zero_actions(env))[3]]
    episodes = [(i["ep_cost"], i["episode"]["r"], i["TimeLimit.truncated"]) for i in infos if "episode" in i]
    assert len(episodes) >= 4
    return set(episodes), sum(not info["active"] for info in infos)
