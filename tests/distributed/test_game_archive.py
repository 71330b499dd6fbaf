"""Packs a game for a cluster."""

import os
import zipfile
from io import BytesIO

import pytest

from godot_safe_rl.distributed.game_archive import GameArchive


@pytest.mark.linux
def test_game_archive_contains_only_game_files(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    names = "project.godot", "a/main.tscn", ".env", ".git/config", "runs/.gdignore", "runs/policy.json"
    for name in [*(f"project/{name}" for name in names), "game.x86_64", "game.pck", "letter.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "game.x86_64").chmod(0o755)
    for game, expected_names in [
        ("project/a/main.tscn", names[1::-1]),
        ("game.x86_64", ("game.pck", "game.x86_64")),
    ]:
        game_archive = GameArchive.from_game(tmp_path / game)
        assert tuple(zipfile.ZipFile(BytesIO(game_archive.archive)).namelist()) == expected_names
        assert game_archive.unpack().read_text() == game
    assert os.access(game_archive.unpack(), os.X_OK)
