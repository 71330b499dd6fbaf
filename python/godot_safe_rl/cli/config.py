"""Settings from a TOML file. Its keys are the command's own options, and flags override them."""

import os
import unicodedata
from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from godot_safe_rl.errors import UsageError, suggest_name

_MAX_BYTES = 1 << 20
_PATH_KEYS = ("game", "out", "resume", "start-from", "godot")
_NAMED_KEYS = ("budget", "cap", "set", "parameter")


def load_config(context: Context, path: Path | None) -> None:
    if path is None:
        return
    options = {
        option.opts[0].removeprefix("--"): option
        for option in reversed(context.command.params)
        if option.name != "config" and not getattr(option, "hidden", False)
    }
    context.default_map = {}
    for raw_key, value in _read_toml(path).items():
        key = raw_key.replace("_", "-")
        if key not in options:
            raise UsageError(f"{path} has the unknown key {raw_key!r}.{suggest_name(key, options)}")
        option = options[key]
        if isinstance(value, dict) and key == "preset":
            items = [f"{name}: {_format_preset(budgets)}" for name, budgets in value.items()]
        elif isinstance(value, dict) and key in ("set", "parameter"):
            items = [f"{name}={_format_value(item)}" for name, item in value.items()]
        elif isinstance(value, dict) and key in _NAMED_KEYS:
            items = [f"{name}={_format_value(x)}" for name, limits in value.items() for x in _to_list(limits)]
        elif isinstance(value, dict) or (isinstance(value, list) and not option.multiple):
            raise UsageError(f"In {path}, {raw_key} takes one value.")
        else:
            items = [_format_value(item) for item in _to_list(value)]
        if any(unicodedata.category(character) == "Cc" for character in "".join(items)):
            raise UsageError(
                f"In {path}, {raw_key} has a control character. Put a path with \\ in single quotes."
            )
        if key in _PATH_KEYS:
            resolved_path = path.parent / os.path.expanduser(items[0])  # noqa: PTH111
            # A game that is not an existing path is a Gymnasium id.
            items = [str(resolved_path)] if key != "game" or resolved_path.exists() else items
        if key in _NAMED_KEYS:
            context.meta[key] = items
        else:
            context.default_map[str(option.name)] = items if option.multiple else items[0]


def merge_named_options(context: Context, key: str, flags: list[str] | None) -> tuple[str, ...]:
    """Return the file's NAME=VALUE items, followed by `flags`, which override them for the same name."""
    overridden_names = {flag.rpartition("=")[0].strip() for flag in flags or []}
    file_items = [
        item for item in context.meta.get(key, []) if item.rpartition("=")[0].strip() not in overridden_names
    ]
    return (*file_items, *(flags or []))


Config = Annotated[
    Path | None,
    Option(is_eager=True, callback=load_config, help="A TOML file of these options. Flags override it."),
]


def _read_toml(path: Path) -> dict[str, Any]:
    import tomli

    with path.open("rb") as file:
        data = file.read(_MAX_BYTES + 1)
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of 1 MiB.")
    try:
        return tomli.loads(data.decode("utf-8-sig"))
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text. Save it with that encoding.") from error
    except (ValueError, RecursionError) as error:
        advice = "Numbers take a point, as in 0.5. Text takes quotes, as in '5% of steps' or 'C:\\games'."
        raise UsageError(f"{path} is not valid TOML: {error}. {advice}") from error


def _format_preset(budgets: Any) -> str:
    if not isinstance(budgets, dict):
        return _format_value(budgets)
    return ", ".join(f"{name}={_format_value(limit)}" for name, limit in budgets.items())


def _to_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _format_value(value: Any) -> str:
    """Format `value` as a command-line argument, so that 1e6 is a valid count and 2.5 is not."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
