from typing import Annotated

from typer import Option

from godot_safe_rl.cli import options


def locate_engine(
    godot: options.Godot = None,
    official: Annotated[bool, Option("--official", help="Fetch the official release, and use that.")] = False,
) -> None:
    """Find or fetch Godot 4, and print its path."""
    from godot_safe_rl.engine.discovery import fetch_engine, find_engine

    print(fetch_engine(from_debian=False) if official else find_engine(godot))
