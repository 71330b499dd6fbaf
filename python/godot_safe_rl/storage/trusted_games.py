"""The games that this user has trained. An untrusted run directory cannot start any other program."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_state_path

from godot_safe_rl.errors import UsageError


def trust_game(game: str) -> None:
    marker_path = _get_marker_path(game)
    marker_path.parent.mkdir(parents=True, exist_ok=True)
    marker_path.write_bytes(os.fsencode(game))


def is_trusted_game(game: str) -> bool:
    return _get_marker_path(game).exists()


def get_trusted_game(game: str | None) -> str | None:
    """Return the game that a run names, or raise if it is untrusted. None is SafeRLEnv."""
    if game == "":
        raise UsageError("This run was trained on a game that you started yourself. Pass --game PATH.")
    if game is not None and not is_trusted_game(game):
        raise UsageError(
            f"This run names the game {game!r}, which you have not trained here. Pass --game PATH."
        )
    return game


def _get_marker_path(game: str) -> Path:
    digest = hashlib.sha256(game.encode(errors="backslashreplace")).hexdigest()
    return user_state_path("godot-safe-rl") / "games" / digest
