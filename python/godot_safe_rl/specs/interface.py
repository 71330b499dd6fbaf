"""An agent's observations and actions, and their Gymnasium spaces."""

import math
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import numpy as np
from gymnasium import spaces
from pydantic import (
    BaseModel,
    Field,
    PositiveInt,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs import limits
from godot_safe_rl.specs.step import Array, Obs

# Wide enough that clipping a Gaussian's sample does not tie two choices.
_SCORE_BOUND = 10.0

ACTION_MASK = "action_mask"
"""The name of the observation that has 1 for each allowed choice of each discrete action."""


class _Spec(BaseModel, frozen=True):
    @model_serializer(mode="wrap")
    def _omit_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if value is not False}


class ObservationSpec(_Spec, frozen=True):
    name: str
    size: Annotated[tuple[PositiveInt, ...], Field(min_length=1, max_length=4)]
    space: Literal["box"] = "box"
    is_mask: bool = False
    """True for the result of the controller's `get_action_mask()`."""

    @property
    def is_image(self) -> bool:
        return "2d" in self.name and len(self.size) > 1

    @property
    def dtype(self) -> type[np.uint8 | np.float32]:
        return np.uint8 if self.is_image else np.float32

    def build_space(self) -> spaces.Space[Any]:
        if self.is_mask:
            return spaces.MultiBinary(self.width)
        low, high = (0, 255) if self.is_image else (-np.inf, np.inf)
        return spaces.Box(low, high, self.size, self.dtype)

    @property
    def width(self) -> int:
        return math.prod(self.size)


class ActionSpec(_Spec, frozen=True):
    name: str
    size: PositiveInt
    action_type: Literal["continuous", "discrete"]
    is_button: bool = False
    """True if the game declares this discrete action with size 1. `size` is then 2."""
    is_filtered: bool = False
    """True if the controller has `filter_action()`."""

    @property
    def is_discrete(self) -> bool:
        return self.action_type == "discrete"

    def __str__(self) -> str:
        return f"{self.name} {self.size} {self.action_type}"


class Interface(BaseModel, frozen=True):
    """An agent's observations and actions, in declared order. A policy matches exactly one interface."""

    observations: Annotated[tuple[ObservationSpec, ...], Field(min_length=1)]
    actions: Annotated[tuple[ActionSpec, ...], Field(min_length=1)]
    action_repeat: PositiveInt | None
    """None if the game does not report it, which is possible with the godot-rl plugin."""

    @model_validator(mode="after")
    def _validate_limits(self) -> "Interface":
        for kind, value_count, limit in (
            ("observations", self.input_size, limits.MAX_OBSERVATION_VALUES),
            ("actions", self.output_size, limits.MAX_ACTION_VALUES),
        ):
            if value_count > limit:
                raise ValueError(f"an agent's {kind} have {value_count:,} values, and the limit is {limit:,}")
        return self

    @model_validator(mode="after")
    def _validate_mask(self) -> "Interface":
        *others, last = self.observations
        size = sum(action.size for action in self.actions if action.is_discrete)
        is_valid = not last.is_mask or (others and (last.name, last.size) == (ACTION_MASK, (size,)))
        if not is_valid or any(observation.is_mask for observation in others):
            raise ValueError(f"a mask must follow the other observations, as {ACTION_MASK!r} of size {size}")
        return self

    @property
    def has_action_mask(self) -> bool:
        return self.observations[-1].is_mask

    @property
    def has_action_filter(self) -> bool:
        return any(action.is_filtered for action in self.actions)

    @property
    def input_size(self) -> int:
        return sum(observation.width for observation in self.observations)

    @property
    def output_size(self) -> int:
        """The number of policy outputs: one per continuous value, and one per discrete choice."""
        return sum(action.size for action in self.actions)

    def __str__(self) -> str:
        observations = ", ".join(f"{o.name} {'×'.join(map(str, o.size))}" for o in self.observations)
        actions = ", ".join(map(str, self.actions))
        repeat = self.action_repeat or "unknown"
        return f"observations ({observations}), actions ({actions}), action repeat {repeat}"

    def matches(self, other: "Interface") -> bool:
        repeats = {self.action_repeat, other.action_repeat} - {None}
        # A button is interchangeable with a declared action of two choices.
        has_same_actions = list(map(str, self.actions)) == list(map(str, other.actions))
        return len(repeats) <= 1 and self.observations == other.observations and has_same_actions

    @property
    def is_discrete(self) -> bool:
        return all(action.is_discrete for action in self.actions)

    def build_observation_space(self) -> spaces.Space[Any]:
        boxes: list[tuple[str, spaces.Space[Any]]] = [(o.name, o.build_space()) for o in self.observations]
        return boxes[0][1] if len(boxes) == 1 else spaces.Dict(boxes)

    def build_action_space(self) -> spaces.Space[Any]:
        sizes = [action.size for action in self.actions]
        if self.is_discrete:
            return spaces.Discrete(sizes[0]) if len(sizes) == 1 else spaces.MultiDiscrete(sizes)
        return spaces.Box(-self.get_action_bounds(), self.get_action_bounds())

    def get_action_bounds(self) -> Array:
        """Return the maximum absolute value of each entry of a `Box` action."""
        bounds = [_SCORE_BOUND if action.is_discrete else 1 for action in self.actions]
        return np.repeat(bounds, [action.size for action in self.actions]).astype(np.float32)

    def to_obs(self, columns: list[Array]) -> Obs:
        """Convert one array per observation to the format of `build_observation_space`."""
        if len(columns) == 1:
            return columns[0]
        return {spec.name: column for spec, column in zip(self.observations, columns, strict=True)}

    def find_allowed_outputs(self, obs: Obs) -> Array | None:
        """Return agents × `output_size`, False for each forbidden choice. None if there is no mask."""
        if not self.has_action_mask:
            return None
        assert isinstance(obs, dict)
        is_choice = np.repeat([a.is_discrete for a in self.actions], [a.size for a in self.actions])
        is_allowed = np.ones((len(obs[ACTION_MASK]), self.output_size), dtype=bool)
        is_allowed[:, is_choice] = obs[ACTION_MASK] > 0.5
        return is_allowed

    def select_choices(self, scores: Array, is_allowed: Array | None = None) -> Array:
        """Return a column for each discrete action: the allowed choice that has the highest score."""
        parts = self._split_outputs(scores if is_allowed is None else np.where(is_allowed, scores, -np.inf))
        return np.stack([part.argmax(axis=1) for action, part in parts if action.is_discrete], axis=1)

    def sample_actions(
        self, rng: np.random.Generator, agent_count: int, is_allowed: Array | None = None
    ) -> Array:
        """Return uniformly random actions. `is_allowed` is from `find_allowed_outputs`."""
        if self.is_discrete and is_allowed is None:
            return rng.integers([a.size for a in self.actions], size=(agent_count, len(self.actions)))
        scores = rng.uniform(-1, 1, (agent_count, self.output_size))
        return self.select_choices(scores, is_allowed) if self.is_discrete else scores

    def to_action_rows(self, actions: Any, agent_count: int, is_allowed: Array | None = None) -> Array:
        """Convert actions from the action space to float32 rows, with an index per discrete action.

        Continuous values are clipped to [−1, 1]. `is_allowed` is from `find_allowed_outputs`.
        """
        sizes = [action.size for action in self.actions]
        width = len(sizes) if self.is_discrete else sum(sizes)
        rows: Array = np.asarray(actions, dtype=np.float32)
        if rows.size != agent_count * width or rows.shape[:1] != (agent_count,):
            raise UsageError(f"actions has shape {rows.shape}, but {(agent_count, width)} is expected.")
        rows = rows.reshape(agent_count, width)
        if not np.isfinite(rows).all():
            raise UsageError("An action is NaN or infinite.")
        if self.is_discrete:
            if ((rows < 0) | (rows >= sizes) | (rows % 1 != 0)).any():
                raise UsageError(f"A discrete action is not in {self.build_action_space()}.")
            if is_allowed is not None:
                self._validate_choices(rows.astype(int), is_allowed)
            return rows
        if len(sizes) == 1:
            return rows.clip(-1, 1)
        parts = self._split_outputs(rows if is_allowed is None else np.where(is_allowed, rows, -np.inf))
        columns = [
            part.argmax(axis=1, keepdims=True) if a.is_discrete else part.clip(-1, 1) for a, part in parts
        ]
        return np.hstack(columns, dtype=np.float32)

    def _split_outputs(self, rows: Array) -> Iterator[tuple[ActionSpec, Array]]:
        start = 0
        for action in self.actions:
            yield action, rows[:, start : start + action.size]
            start += action.size

    def _validate_choices(self, choices: Array, is_allowed: Array) -> None:
        for (action, flags), column in zip(self._split_outputs(is_allowed), choices.T, strict=True):
            if len(indices := np.flatnonzero(~flags[np.arange(len(column)), column])):
                raise UsageError(
                    f"The agent at index {indices[0]} chose {column[indices[0]]} for {action.name!r}, "
                    f"which its get_action_mask() forbids. Choose where obs[{ACTION_MASK!r}] is 1. "
                    "With SB3's PPO, use godot_safe_rl.MaskedPolicy."
                )
