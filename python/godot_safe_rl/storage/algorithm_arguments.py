"""The arguments of an algorithm that `--set KEY=VALUE` can change, and their valid values."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from godot_safe_rl.errors import UsageError, suggest_name


def _split_list(text: str) -> list[str]:
    return text.strip("[]() ").split(",")


def _define_count(low: int, high: int) -> Any:
    return Annotated[int, Field(ge=low, le=high), BeforeValidator(float)]


_Fraction = Annotated[float, Field(gt=0, le=1)]
_Positive = Annotated[float, Field(gt=0, le=1e6)]
_NonNegative = Annotated[float, Field(ge=0, le=1e15)]
_Width = _define_count(1, 2048)

_COMMON: dict[str, Any] = {
    "learning_rate": _Fraction,
    "gamma": Annotated[float, Field(gt=0, lt=1)],
    "image_resolution": _define_count(1, 64),
    "batch_size": _define_count(2, 1 << 20),
    "net_arch": Annotated[list[_Width], Field(max_length=8), BeforeValidator(_split_list)],  # type: ignore[valid-type]
}
_MULTIPLIER: dict[str, Any] = {"lagrange_lambda": _NonNegative, "lr_lambda": _NonNegative}
_ON_POLICY = _COMMON | {
    "n_steps": _define_count(2, 1 << 14),
    "n_epochs": _define_count(1, 1000),
    "gae_lambda": Annotated[float, Field(ge=0, le=1)],
    "max_grad_norm": _Positive,
    "target_kl": _Positive,
}
_PPO = _ON_POLICY | {"clip_range": _Fraction, "ent_coef": _NonNegative, "vf_coef": _NonNegative}
_TD3 = _COMMON | {
    "buffer_size": _define_count(1, 10**9),
    "learning_starts": _define_count(1, 10**9),
    "tau": _Fraction,
    "steps_per_update": Annotated[float, Field(ge=0.01, le=1e6)],
    "policy_delay": _define_count(1, 1000),
    "n_critics": _define_count(1, 16),
    "critic_width": _Width,
}
ARGUMENT_TYPES: dict[str, dict[str, Any]] = {
    "td3-lagrangian": _TD3 | _MULTIPLIER,
    "ppo-lagrangian": _PPO | _MULTIPLIER,
    "ppo-callback": _PPO | _MULTIPLIER,
    "trpo-lagrangian": _ON_POLICY | _MULTIPLIER,
    "cpo": _ON_POLICY,
    "penalty": _PPO,
    "ppo": _PPO,
    "auto": _TD3 | _PPO | _MULTIPLIER,
}
"""By the value of `--algo`."""


def parse_algorithm_arguments(options: Iterable[str], algorithm: str) -> dict[str, Any]:
    """Parse options of the form `KEY=VALUE`. A later option replaces an earlier one."""
    types, arguments = ARGUMENT_TYPES[algorithm], {}
    for option in options:
        raw_key, _, value = (part.strip() for part in option.partition("="))
        key = raw_key.replace("-", "_")
        if key not in types:
            raise UsageError(_describe_unknown_key(key, algorithm))
        try:
            arguments[key] = TypeAdapter(types[key]).validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(f"--set {key} is {value[:200]!r}: {problem}.") from error
    return arguments


def _describe_unknown_key(key: str, algorithm: str) -> str:
    if others := [name for name, types in ARGUMENT_TYPES.items() if key in types and name != "auto"]:
        return f"--set {key} is not an argument of {algorithm}. It needs one of --algo {', '.join(others)}."
    keys = ARGUMENT_TYPES[algorithm]
    return f"--set has the unknown key {key!r}.{suggest_name(key, keys)} The keys are: {', '.join(keys)}."


def accepts_arguments(options: Iterable[str], algorithm: str) -> bool:
    return parse_algorithm_arguments(options, "auto").keys() <= ARGUMENT_TYPES[algorithm].keys()
