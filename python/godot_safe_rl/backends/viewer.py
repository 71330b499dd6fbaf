"""A windowed game that plays the latest policy in real time, concurrently with training."""

import math
import threading
from collections.abc import Callable
from typing import Any

from godot_safe_rl.backends.collector import collect_steps
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.errors import GameClosedError, GameError
from godot_safe_rl.specs.step import Array, Obs

Actor = Callable[[Obs], Array]


class Viewer:
    """Steps the game from a thread, so that real-time playback does not block the trainer.

    :param is_required: Treat a closed window as a failure.
    :param episodes: Stop after the first agent has played this many episodes.
    """

    def __init__(self, games: GameGroup, *, is_required: bool = False, episodes: float = math.inf) -> None:
        self._remaining_episodes = episodes
        self._is_required = is_required
        self._games = games
        # One attribute, so that the playback thread reads a consistent pair.
        self._actor_and_status: tuple[Actor, dict[str, Any]] | None = None
        self._sent_status: dict[str, Any] | None = None
        self._is_closing = False
        self._thread = threading.Thread(target=self._play_episodes, daemon=True)
        self._error: GameError | None = None

    def set_policy(self, actor: Actor, status: dict[str, Any]) -> None:
        """Play `actor` and display `status` from the next step. Raises if the game has failed."""
        self._raise_on_failure()
        is_first = self._actor_and_status is None
        self._actor_and_status = actor, status
        if is_first:
            self._thread.start()

    def wait(self) -> None:
        """Block until playback stops."""
        while self._thread.is_alive():
            self._thread.join(0.1)
        self._raise_on_failure()

    def close(self) -> None:
        self._is_closing = True
        if self._thread.is_alive():
            self._thread.join(1)
        self._games.close()

    def _raise_on_failure(self) -> None:
        if self._error and (self._is_required or not isinstance(self._error, GameClosedError)):
            raise self._error

    def _compute_actions(self, obs: Obs) -> Array:
        assert self._actor_and_status is not None
        actor, status = self._actor_and_status
        if status is not self._sent_status:
            self._sent_status = status
            self._games.send_status(status)
        return actor(obs)

    def _play_episodes(self) -> None:
        try:
            # The thread limit is process-wide, and belongs to the training thread.
            for step in collect_steps(self._games, self._compute_actions, thread_limit=None):
                self._remaining_episodes -= int(step.dones[0])
                if self._remaining_episodes <= 0 or self._is_closing:
                    return
        except GameError as error:
            self._error = error
