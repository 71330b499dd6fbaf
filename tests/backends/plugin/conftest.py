"""The game that the tests of the godot-rl plugin share."""

import pytest

from support.plugin_games import GAME_SOURCE, REAL_PLUGIN, create_executable, create_game


@pytest.fixture(scope="session")
def game(engine, tmp_path_factory):
    return create_game(tmp_path_factory.mktemp("games") / "plugin game", REAL_PLUGIN or GAME_SOURCE)


@pytest.fixture
def stub_game(game, tmp_path):
    """Only the stub can emulate a legacy version of the plugin."""
    return create_game(tmp_path / "stub game", GAME_SOURCE) if REAL_PLUGIN else game


@pytest.fixture
def executable(game, engine, tmp_path):
    return create_executable(game, engine, tmp_path)
