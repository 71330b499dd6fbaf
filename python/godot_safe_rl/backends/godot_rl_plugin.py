"""The backend for the godot-rl plugin's Sync node in an exported or attached game. See docs/godot-rl.md.

A launched project or pack does not use it, because the launcher runs a SafeSync in that node's place.
"""

import json
import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from godot_safe_rl.constraints.budget import TOTAL
from godot_safe_rl.errors import GameError, UsageError
from godot_safe_rl.protocol.codec import RESET, STEP, Codec
from godot_safe_rl.protocol.connection import GameConnection
from godot_safe_rl.protocol.handshake import build_game_spec, select_policy_name
from godot_safe_rl.protocol.limits import MAX_MESSAGE_BYTES
from godot_safe_rl.specs.limits import MAX_AGENTS
from godot_safe_rl.specs.step import Array, Step

# The plugin's default timeout of 1,000 ticks, at its default action repeat.
_DEFAULT_TIMEOUT_STEPS = 126

_COST_HINT = (
    "Add the cost to a variable on each tick, and add this method to each controller: "
    'func get_info() -> Dictionary: var info := {"cost": cost}; cost = 0.0; return info'
)

_SAFE_SYNC_MEMBERS = {"filter_action", "get_action_mask", "observation_stack"}


class PluginGame:
    """Implements `Game`. Agents with other policy names receive zero actions."""

    def __init__(self, connection: GameConnection, env_info: dict[str, Any], policy_name: str | None) -> None:
        self._connection = connection
        connection.channel.enable_quick_ack()
        with connection.annotate_errors(malformed="env_info message"):
            self._agent_count = int(env_info["n_agents"])
            if not 0 < self._agent_count <= MAX_AGENTS:
                raise GameError(
                    f"The game has {self._agent_count:,} agents to train, and may have 1 to {MAX_AGENTS:,}."
                )
            names, observations, actions = (
                value if isinstance(value, list) else [value] * self._agent_count
                for value in (
                    env_info.get("agent_policy_names", "shared_policy"),
                    env_info["observation_space"],
                    env_info["action_space"],
                )
            )
            selected_name = select_policy_name(Counter(names), policy_name)
            self._trained_indices = [index for index, name in enumerate(names) if name == selected_name]
            other_indices = [index for index, name in enumerate(names) if name != selected_name]
            if (
                sum(abs(int(a["size"])) for i in other_indices for a in actions[i].values())
                > MAX_MESSAGE_BYTES // 8
            ):
                raise GameError(
                    f"The other policies' actions exceed the message limit of {MAX_MESSAGE_BYTES:,} bytes."
                )
            self._zero_actions = [
                {} if n == selected_name else _build_zero_action(actions[i]) for i, n in enumerate(names)
            ]
            paths = self._call_agents("get_path") or [f"agent {index}" for index in self._trained_indices]
            _validate_same_spaces(
                paths, [(observations[index], actions[index]) for index in self._trained_indices]
            )
            self._validate_no_bypass()

            connection.send({"type": "reset"})
            infos = connection.receive().get("info")
            # An old plugin sends no info, but it can call any method.
            self._should_call_info = infos is None and self._has_member("get_method_list", "get_info")
            infos = self._call_infos() if self._should_call_info else self._select_trained(infos or [])
            # A timeout only sets needs_reset, as a reset request does. Test whether that sets `done`.
            self._should_warn_merged = not all(self._call_agents("get_done") or [False])
            self._should_warn_duplicate = True
            first = self._trained_indices[0]
            self.spec = build_game_spec(
                observations[first],
                actions[first],
                action_repeat=None,
                agents=paths,
                cost_names=list({name: 0 for info in infos for name in _extract_costs(info)}),
                cost_hint=_COST_HINT,
                engine="unknown",
                is_plugin=True,
            )
        self.cost_names = self.spec.cost_names
        self._codec = Codec(self.spec)
        self._receive_response: Callable[[], dict[str, Any]] = self._receive_reset
        self._episode_lengths = np.zeros(len(self._trained_indices), dtype=int)
        self._last_obs: list[Any] = []

    def send_reset(self, seed: int | None = None) -> None:
        """`seed` is ignored: the plugin is seeded only at launch."""
        self._receive_response = self._receive_reset
        self._connection.send({"type": "reset"})

    def send_actions(self, rows: Array | None) -> None:
        assert rows is not None, "only a SafeSync can run a policy"
        self._receive_response = self._receive_step
        actions = self._zero_actions.copy()
        for index, action in zip(self._trained_indices, self._codec.build_action_dicts(rows), strict=True):
            actions[index] = action
        self._connection.send({"type": "action", "action": actions})

    def receive_step(self) -> Step:
        with self._connection.annotate_errors(malformed="step"):
            message = self._receive_response()
            self._last_obs = message["obs"]
            return self._codec.decode_message(message, STEP if message["type"] == "step" else RESET)

    def send_message(self, message: dict[str, Any]) -> None:
        raise UsageError(
            f"The godot-rl plugin's Sync node does not support {message['type']!r} messages. "
            "Replace it with a SafeSync."
        )

    def send_request(self, message: dict[str, Any]) -> Any:
        if message["type"] != "call":
            self.send_message(message)
        return self._call_agents(message["method"])

    def close(self) -> None:
        self._connection.close()

    def _call_agents(self, method: str) -> list[Any] | None:
        """Return each trained agent's result, or None if non-training agents make the order unknown."""
        self._connection.send({"type": "call", "method": method})
        returns = self._connection.receive()["returns"]
        return self._select_trained(returns) if len(returns) == self._agent_count else None

    def _select_trained(self, values: list[Any]) -> list[Any]:
        return [values[index] for index in self._trained_indices] if values else []

    def _has_member(self, list_method: str, name: str) -> bool:
        """Return whether `list_method` lists `name` on every trained controller."""
        member_lists = self._call_agents(list_method) or [[]]
        return all(any(member["name"] == name for member in members) for members in member_lists)

    def _validate_no_bypass(self) -> None:
        """Raise if a controller has a member that only a SafeSync honours."""
        for list_method in ("get_method_list", "get_property_list"):
            self._connection.send({"type": "call", "method": list_method})
            member_lists = self._connection.receive()["returns"]
            if names := _SAFE_SYNC_MEMBERS & {item["name"] for items in member_lists for item in items}:
                raise UsageError(
                    f"A controller has {min(names)}, which the godot-rl plugin's Sync node ignores. "
                    "Replace that node with a SafeSync, or pass the project's path."
                )

    def _call_infos(self) -> list[Any]:
        return self._call_agents("get_info") or []

    def _validate_accumulated_costs(self) -> None:
        """Raise if a second `get_info()` repeats a cost, which is then one tick's and not the step's."""
        for agent, info in zip(self.spec.agents, self._call_infos(), strict=False):
            if any(_extract_costs(info).values()):
                raise GameError(
                    f"{agent} returns a cost from get_info() without zeroing it, and the ticks between "
                    f"two steps of an exported or attached game cannot be seen. {_COST_HINT}. "
                    "Or give the path of the project or its pack."
                )

    def _receive_reset(self) -> dict[str, Any]:
        """The plugin runs the previous actions for one step before its response and one step after it.

        It drops the info of those ticks, and would add their reward and their `done` to the first step.
        The episode therefore starts after those ticks.
        """
        obs = self._connection.receive()["obs"]
        self._call_agents("set_done_false")
        self._call_agents("zero_reward")
        if self._should_call_info:
            self._call_infos()
        self._episode_lengths[:] = 0
        count = len(self._trained_indices)
        return {
            "type": "reset",
            "obs": self._call_agents("get_obs") or [obs[index] for index in self._trained_indices],
            "reward": [0] * count,
            "info": [{"costs": dict.fromkeys(self.cost_names, 0)}] * count,
            "ended": [],
            "truncated": [],
            "final_obs": [],
        }

    def _receive_step(self) -> dict[str, Any]:
        message = self._connection.receive()
        message.setdefault("info", [{}] * self._agent_count)
        obs, rewards, dones, infos = (
            self._select_trained(message[key]) for key in ("obs", "reward", "done", "info")
        )
        if self._should_call_info:
            infos = self._call_infos()
        if any(any(_extract_costs(info).values()) for info in infos):
            self._validate_accumulated_costs()
        ended = np.flatnonzero(dones).tolist()
        self._update_episode_lengths(
            ended, [any(self._read_costs(index, infos[index]).values()) for index in ended]
        )
        return {
            "type": message["type"],
            "obs": obs,
            "reward": rewards,
            "info": [info | {"costs": self._read_costs(index, info)} for index, info in enumerate(infos)],
            "ended": ended,
            "truncated": [bool(infos[i].get("truncated")) for i in ended],
            # The game may already have reset, so the previous observation approximates the final one.
            "final_obs": [self._last_obs[index] for index in ended],
        }

    def _read_costs(self, index: int, info: dict[str, Any]) -> dict[str, Any]:
        costs = _extract_costs(info)
        if costs.keys() != set(self.cost_names):
            raise GameError(
                f"{self.spec.agents[index]} returned the costs {list(costs)} from get_info(), and at first "
                f"the game had {self.cost_names}. Return every cost every time, as 0 if there was none."
            )
        return {name: costs[name] for name in self.cost_names}

    def _update_episode_lengths(self, ended: list[int], cost_flags: list[bool]) -> None:
        duplicates = [
            i
            for i, has_cost in zip(ended, cost_flags, strict=True)
            if not (has_cost or self._episode_lengths[i])
        ]
        if duplicates and self._should_warn_duplicate:
            self._should_warn_duplicate = False
            warnings.warn(
                f"{self.spec.agents[duplicates[0]]} ended an episode on its first step, at no cost. "
                "If its reset sets `done` a second time, such episodes understate the cost. "
                "Set `done` once, or give the path of the project or its pack.",
                stacklevel=2,
            )
        self._episode_lengths += 1
        self._episode_lengths[ended] = 0
        max_length, agent = self._episode_lengths.max(), self.spec.agents[self._episode_lengths.argmax()]
        if max_length > _DEFAULT_TIMEOUT_STEPS and self._should_warn_merged:
            self._should_warn_merged = False
            warnings.warn(
                f"{agent} has not set `done` in {_DEFAULT_TIMEOUT_STEPS} steps. The godot-rl plugin's own "
                "timeout sets none, and cannot be seen from outside this game. If the game relies on it, "
                "several episodes count as one, and their cost is overstated. Set `done` on a timeout, or "
                "give the path of the project or its pack.",
                stacklevel=2,
            )


def _extract_costs(info: dict[str, Any]) -> dict[str, Any]:
    return dict(info["costs"]) if "costs" in info else {TOTAL: info[TOTAL]} if TOTAL in info else {}


def _build_zero_action(space: dict[str, Any]) -> dict[str, Any]:
    return {
        name: 0 if action["action_type"] == "discrete" else [0.0] * int(action["size"])
        for name, action in space.items()
    }


def _validate_same_spaces(paths: list[str], spaces: list[Any]) -> None:
    groups: dict[str, list[str]] = {}
    for path, space in zip(paths, spaces, strict=True):
        groups.setdefault(json.dumps(space), []).append(path)
    if len(groups) > 1:
        group_lines = [f"{len(agents)} like {agents[0]}: {space}" for space, agents in groups.items()]
        hint = (
            "The agents' spaces differ. Give each kind its own policy_name, and pick one with --policy-name."
        )
        raise UsageError("\n  ".join([hint, *group_lines]))
