"""Named parameters that a game reads: fixed, drawn from a range, or staged by progress."""

import json
import math
import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from godot_safe_rl.errors import UsageError

MAX_STAGES = 100

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?"
_STAGE_PATTERN = re.compile(
    rf"(?P<low>{_NUMBER})(?: ?(?:to|\.\.) ?(?P<high>{_NUMBER}))?"
    rf"(?: until (?P<measure>step|reward) (?P<threshold>{_NUMBER}))?"
)
_SYNTAX = 'Write "wind=2", "wind=0 to 2", or stages such as "wind=0 until reward 5, then 0 to 2".'


class Stage(NamedTuple):
    low: float
    high: float
    until_step: float | None = None
    until_reward: float | None = None


def parse_parameters(options: Iterable[str]) -> dict[str, list[Stage]]:
    """Parse options of the form `NAME=STAGE then STAGE ...`. A later option replaces an earlier one."""
    parameters = {}
    for option in options:
        name, _, value = (part.strip() for part in option.rpartition("="))
        if not name:
            raise UsageError(f"--parameter {option!r} has no name. {_SYNTAX}")
        texts = re.split(r" ?, ?then | then ", " ".join(value.lower().split()))
        if len(texts) > MAX_STAGES:
            raise UsageError(f"The parameter {name!r} has {len(texts)} stages. The limit is {MAX_STAGES}.")
        parameters[name] = [_parse_stage(name, text) for text in texts]
        if "until" in texts[-1]:
            raise UsageError(f'The last stage of {name!r} has no end, so it takes no "until". {_SYNTAX}')
    return parameters


def format_final_argument(parameters: dict[str, list[Stage]]) -> str:
    """Return the game's argument that selects each parameter's last stage."""
    ranges = {name: stages[-1][:2] for name, stages in parameters.items()}
    return f"--parameters={quote(json.dumps(ranges, sort_keys=True), safe='')}"


def _parse_stage(name: str, text: str) -> Stage:
    if not (match := _STAGE_PATTERN.fullmatch(text)):
        raise UsageError(f"The parameter {name!r} has the invalid stage {text[:200]!r}. {_SYNTAX}")
    low, high = float(match["low"]), float(match["high"] or match["low"])
    if not (low <= high and math.isfinite(high - low)):
        raise UsageError(
            f"The parameter {name!r} has the range {low:g} to {high:g}. Give a finite, rising one."
        )
    condition = {f"until_{match['measure']}": float(match["threshold"])} if match["measure"] else {}
    return Stage(low, high, **condition)
