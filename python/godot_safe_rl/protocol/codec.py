"""Steps and actions on the wire, as packed frames or as godot-rl's JSON. See docs/protocol.md."""

import json
from typing import Any, NamedTuple

import numpy as np

from godot_safe_rl.errors import MALFORMED_DATA_ERRORS, AgentLimitError, GameError
from godot_safe_rl.protocol.limits import MAX_NESTING, measure_nesting
from godot_safe_rl.specs.game import GameSpec
from godot_safe_rl.specs.limits import MAX_COSTS
from godot_safe_rl.specs.step import Array, Step

STEP, RESET, ACTIONS = 1, 2, 3
_NO_EPISODE_ENDS = (np.empty(0, int),) * 2


class _Frame(NamedTuple):
    kind: int
    obs: list[Array]
    rewards: Array
    costs: dict[str, Array]
    ended: Array
    truncated: Array
    final_obs: list[Array]
    extras: dict[int, dict[str, Any]]
    inactive: Array
    message: dict[str, Any]
    """The frame's JSON part."""


def parse_message(payload: bytes) -> dict[str, Any]:
    """Parse a JSON message. An `error` message raises `GameError`."""
    if measure_nesting(payload) > MAX_NESTING:
        raise GameError(f"The game sent JSON that is nested more than {MAX_NESTING} deep.")
    try:
        message = json.loads(payload.decode())
    except ValueError as error:
        raise GameError(f"The game sent invalid JSON: {payload[:60]!r}") from error
    if not isinstance(message, dict):
        raise GameError(f"The game sent JSON that is not an object: {payload[:60]!r}")
    if message.get("type") == "error":
        if isinstance(max_agents := message.get("max_agents"), int):
            raise AgentLimitError(str(message.get("message")), max_agents)
        raise GameError(str(message.get("message")))
    return message


class Codec:
    """Encodes actions and decodes steps for one game, in the format negotiated in the handshake."""

    def __init__(self, spec: GameSpec) -> None:
        self._spec = spec
        self._agent_indices = np.arange(len(spec.agents))
        self._agent_paths = list(spec.agents)
        self._agent_ids = np.where([path != "" for path in spec.agents], self._agent_indices, -1)
        self._layouts = [(o.dtype, o.width, o.size) for o in spec.interface.observations]
        self._empty_obs = [np.empty((0, *size), dtype) for dtype, _, size in self._layouts]
        self.cost_names = list(spec.cost_names)

    def encode_actions(self, rows: Array) -> bytes:
        """`rows` comes from `Interface.to_action_rows`."""
        if self._spec.packed:
            return ACTIONS.to_bytes(4, "little") + rows.astype("<f4", copy=False).tobytes()
        return json.dumps({"type": "action", "action": self.build_action_dicts(rows)}).encode()

    def build_action_dicts(self, rows: Array) -> list[dict[str, Any]]:
        actions = []
        for row in rows.tolist():
            values = iter(row)
            actions.append(
                {
                    a.name: int(next(values)) if a.is_discrete else [next(values) for _ in range(a.size)]
                    for a in self._spec.interface.actions
                }
            )
        return actions

    def decode(self, payload: bytes, kind: int) -> Step:
        """Decode a frame of type `kind`, and validate every number in it."""
        try:
            if payload.startswith(b"{"):
                return self.decode_message(parse_message(payload), kind)
            return self._build_step(self._parse_packed_frame(payload), kind)
        except AgentLimitError:
            raise
        except MALFORMED_DATA_ERRORS as error:
            raise GameError(f"The game sent a malformed step: {error}") from error

    def decode_message(self, message: dict[str, Any], kind: int) -> Step:
        return self._build_step(self._parse_json_frame(message), kind)

    def _parse_packed_frame(self, payload: bytes) -> _Frame:
        offset = 0

        def read_array(dtype: Any, count: int) -> Array:
            nonlocal offset
            values: Array = np.frombuffer(payload, dtype, count, offset)
            offset += values.nbytes
            return values

        def read_obs(rows: int) -> list[Array]:
            return [
                read_array(dtype, rows * width).reshape(rows, *size) for dtype, width, size in self._layouts
            ]

        agents = len(self._spec.agents)
        kind, cost_count, ended_count, inactive_count = read_array("<u4", 4).tolist()
        _validate_cost_count(cost_count)
        rewards = read_array("<f8", agents)
        costs = read_array("<f8", cost_count * agents).reshape(cost_count, agents)
        ended, truncated = (
            read_array("<u4", 2 * ended_count).reshape(2, -1) if ended_count else _NO_EPISODE_ENDS
        )
        obs, final_obs = read_obs(agents), read_obs(ended_count) if ended_count else self._empty_obs
        inactive = read_array("<u4", inactive_count)
        extras = parse_message(payload[offset:]) if offset < len(payload) else {}
        costs_by_name = dict(zip(map(str, extras.get("cost_names", self.cost_names)), costs, strict=True))
        infos = {int(index): dict(info) for index, info in extras.get("info", {}).items()}
        return _Frame(kind, obs, rewards, costs_by_name, ended, truncated, final_obs, infos, inactive, extras)

    def _parse_json_frame(self, message: dict[str, Any]) -> _Frame:
        def read_obs(rows: list[dict[str, Any]], count: int) -> list[Array]:
            return [
                np.array(
                    [bytearray.fromhex(row[o.name]) if o.is_image else row[o.name] for row in rows], o.dtype
                ).reshape(count, *o.size)
                for o in self._spec.interface.observations
            ]

        agents = len(self._spec.agents)
        infos = message["info"]
        costs = {
            name: np.array([info["costs"][name] for info in infos], float).reshape(agents)
            for name in infos[0]["costs"]
        }
        extras = [{k: v for k, v in info.items() if k not in ("cost", "costs")} for info in infos]
        ended = np.array(message["ended"], int).reshape(-1)
        return _Frame(
            {"step": STEP, "reset": RESET}[message["type"]],
            read_obs(message["obs"], agents),
            np.array(message["reward"], float).reshape(agents),
            costs,
            ended,
            np.array(message["truncated"], int).reshape(len(ended)),
            read_obs(message["final_obs"], len(ended)),
            {index: extra for index, extra in enumerate(extras) if extra},
            np.array(message.get("inactive", []), int).reshape(-1),
            message,
        )

    def _build_step(self, frame: _Frame, kind: int) -> Step:
        if frame.kind != kind:
            raise ValueError(f"its frame type is {frame.kind}, but {kind} was expected")
        agents, interface = self._agent_indices, self._spec.interface
        if frame.extras and not 0 <= min(frame.extras) <= max(frame.extras) < len(agents):
            raise ValueError(f"it has info for agents {sorted(frame.extras)}, but only {len(agents)} exist")
        if (names := list(frame.costs))[: len(self.cost_names)] != self.cost_names:
            raise ValueError(f"its costs are {names}, and were {self.cost_names}")
        _validate_cost_count(len(names))
        self.cost_names = names
        self._validate_values(np.isfinite(frame.rewards), agents, "the reward")
        for name, values in frame.costs.items():
            self._validate_values((values >= 0) & (values < np.inf), agents, f"the cost {name!r}")
        # The rewards and costs belong to the rows' previous agents, and the observations to the new ones.
        agent_ids = self._agent_ids
        if changes := frame.message.get("agents"):
            self._replace_agents(changes)
        self._validate_observations(frame.obs, agents)

        dones, truncated = np.zeros(len(agents), bool), np.zeros(len(agents), bool)
        final_obs = frame.final_obs
        if len(frame.ended):
            dones[frame.ended] = True
            truncated[frame.ended] = frame.truncated
            order = np.argsort(frame.ended)
            if not np.array_equal(frame.ended[order], agents[dones]):
                raise ValueError(f"ended={frame.ended.tolist()} has a duplicate or negative agent index")
            self._validate_observations(final_obs, frame.ended)
            final_obs = [column[order] for column in final_obs]
        active = np.ones(len(agents), bool)
        if len(frame.inactive):
            active[frame.inactive] = False
            if any(values[frame.inactive].any() for values in (dones, frame.rewards, *frame.costs.values())):
                raise ValueError(f"an agent of inactive={frame.inactive.tolist()} has a reward, cost or done")
        waiting = np.zeros(len(agents), bool)
        if waiting_rows := frame.message.get("waiting"):
            waiting[np.array(waiting_rows, int)] = True
            if (waiting & active).any():
                raise ValueError(f"an agent of waiting={waiting_rows} is not inactive")
        obs, last_obs = interface.to_obs(frame.obs), interface.to_obs(final_obs)
        return Step(
            obs,
            frame.rewards,
            frame.costs,
            dones,
            truncated,
            last_obs,
            frame.extras,
            active,
            waiting,
            agent_ids,
        )

    def _replace_agents(self, changes: dict[str, Any]) -> None:
        """`changes` has the id and the node path of the new agent in each changed row."""
        self._agent_ids = self._agent_ids.copy()
        for row, (agent_id, path) in changes.items():
            self._agent_ids[int(row)], self._agent_paths[int(row)] = agent_id, path

    def _validate_observations(self, columns: list[Array], agents: Array) -> None:
        for spec, column in zip(self._spec.interface.observations, columns, strict=True):
            if not spec.is_image:
                self._validate_values(np.isfinite(column), agents, f"the observation {spec.name!r}")

    def _validate_values(self, is_valid: Array, agents: Array, field: str) -> None:
        if np.count_nonzero(is_valid) < is_valid.size:
            row, *index = np.argwhere(~is_valid)[0].tolist()
            raise GameError(
                f"{self._agent_paths[agents[row]]} sent NaN, infinity or another invalid number "
                f"in {field}{f' at {index}' if index else ''}."
            )


def _validate_cost_count(cost_count: int) -> None:
    if cost_count > MAX_COSTS:
        raise GameError(f"The game has {cost_count:,} costs. The limit is {MAX_COSTS:,}.")
