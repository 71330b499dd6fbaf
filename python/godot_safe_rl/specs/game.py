"""The `Game` protocol that every backend implements, and a game's description."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, Field, PositiveInt

from godot_safe_rl.specs import limits
from godot_safe_rl.specs.interface import Interface
from godot_safe_rl.specs.step import Array, Step

_SEED_STRIDE = 0x9E3779B97F


class GameSpec(BaseModel):
    """A game's response to `env_info`."""

    interface: Interface
    agents: Annotated[list[str], Field(min_length=1, max_length=limits.MAX_AGENTS)]
    """The node path of each row's controller at the start, or "" for a row that awaits a spawned agent."""
    arenas: list[int] = []
    """Each row's arena. Rows of any policy with the same number share a world. Empty if unknown."""
    requested_agents: int | None = None
    """The process's `--agents` argument."""
    policy_name: str = "shared_policy"
    policy_names: list[str] = []
    """Those of all the game's agents, also of the agents that the trainer does not control."""
    decides_on_request: bool = False
    cost_names: Annotated[list[str], Field(max_length=limits.MAX_COSTS)] = []
    cost_hint: str = ""
    """How to add a cost to the game. If set, the game declares no more costs, unless `can_add_costs`."""
    can_add_costs: bool = False
    max_episode_steps: int | None = None
    """A Gymnasium environment's time limit."""
    budgets: dict[str, Any] = {}
    budget_presets: dict[str, dict[str, Any]] = {}
    """By preset name, the budgets that it changes."""
    tick_rate: PositiveInt | None = None
    """Physics ticks per second, if the game reports them."""
    packed: bool = False
    is_safe_sync: bool = False
    is_plugin: bool = False
    """The game uses the godot-rl plugin's Sync node, which is seeded only at launch and starts no workers."""
    headless: bool = True
    needs_rendering: bool = False
    """The game is headless, but its image observations may come from a camera."""
    debug: bool = True
    project: str = ""
    scene: str = ""
    engine: str

    @property
    def path(self) -> str:
        """The path of the scene file. It is empty for an exported game."""
        return self.project and str(Path(self.project, self.scene.removeprefix("res://")).resolve())


class Game(Protocol):
    """One running game. Requests and responses are separate calls, so that several games run in parallel."""

    spec: GameSpec

    @property
    def cost_names(self) -> list[str]:
        """The costs that the game has declared so far."""

    def send_reset(self, seed: int | None = None) -> None:
        """Request new episodes for all agents. `receive_step` returns their first observations."""

    def send_actions(self, rows: Array | None) -> None:
        """Request a step, with rows from `Interface.to_action_rows`. With None, the game runs its policy."""

    def receive_step(self) -> Step:
        """Block until the response to the last `send_reset` or `send_actions` arrives."""

    def send_message(self, message: dict[str, Any]) -> None:
        """Send a protocol message that has no response."""

    def send_request(self, message: dict[str, Any]) -> Any:
        """Send a protocol message, and return the `returns` field of its response."""

    def close(self) -> None:
        """Disconnect, and stop the game's process if this process started it."""


Launcher = Callable[[int], Sequence[Game]]
"""Starts a set of games from a seed."""


def derive_game_seed(seed: int, index: int) -> int:
    """Return the seed of game `index`. Game 0 gets `seed` itself, and no two runs share a seed."""
    return seed + index * _SEED_STRIDE
