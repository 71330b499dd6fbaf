"""Text maps, and the deterministic decision process that each describes."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from godot_safe_rl.errors import UsageError, suggest_name
from godot_safe_rl.specs.step import Array

HORIZON = 40
STEP_REWARD = -0.01
GOAL_REWARD = 1.0
MOVES = ((-1, 0), (1, 0), (0, -1), (0, 1))
"""Up, down, left and right, as steps in (row, column)."""
MAX_CELLS = 900

MAPS = {
    # A shortest path avoids every hazard, so no budget binds.
    "open": """
        S....
        .HH..
        ..H..
        .H...
        ....G
    """,
    # Three hazards save 6, 4 and 2 steps, so each unit of budget is worth less than the last.
    "shortcuts": """
        ##S...
        ##H##.
        ......
        .#H###
        ....##
        ##H.##
        ##G.##
    """,
}

_LEGEND = "S is the start, G a goal, H a hazard, # a wall and . the floor"


@dataclass(frozen=True, eq=False)
class Layout:
    """A state is row·width + column. The tables are states × moves."""

    grid: Array
    horizon: int
    start: int
    next_state: Array
    reward: Array
    cost: Array
    is_final: Array

    @classmethod
    def load(cls, source: str | Path, horizon: int = HORIZON) -> "Layout":
        """Load one of `MAPS` by name, or a map file."""
        if source in MAPS:
            return cls.parse(MAPS[str(source)], horizon)
        try:
            with Path(source).open(encoding="utf-8-sig") as file:
                text = file.read(100 * MAX_CELLS + 1)
        except (OSError, UnicodeError) as error:
            raise UsageError(
                f"Cannot read the map {source} as UTF-8 text: {error}. "
                f"The built-in maps are {', '.join(MAPS)}.{suggest_name(str(source), MAPS)}"
            ) from error
        if len(text) > 100 * MAX_CELLS:
            raise UsageError(f"{source} is too large for a map, which has at most {MAX_CELLS} cells.")
        return cls.parse(text, horizon)

    @classmethod
    def parse(cls, text: str, horizon: int = HORIZON) -> "Layout":
        grid = _parse_grid(text)
        height, width = grid.shape
        states = np.arange(grid.size)[:, None]
        rows = np.clip(states // width + [row for row, _ in MOVES], 0, height - 1)
        columns = np.clip(states % width + [column for _, column in MOVES], 0, width - 1)
        next_state = np.where(grid[rows, columns] == "#", states, rows * width + columns)
        next_cells = grid.ravel()[next_state]
        is_final = next_cells == "G"
        start = int(np.flatnonzero(grid == "S")[0])

        reached = np.array([start])
        for _ in range(horizon - 1):
            reached = np.union1d(reached, next_state[reached])
        if horizon < 1 or not is_final[reached].any():
            raise UsageError(f"No goal can be reached within the horizon of {horizon} steps.")
        reward = np.where(is_final, GOAL_REWARD, STEP_REWARD)
        return cls(grid, horizon, start, next_state, reward, (next_cells == "H").astype(float), is_final)


def _parse_grid(text: str) -> Array:
    """Case, blank lines and spaces between cells are ignored."""
    rows: list[list[str]] = []
    for line_number, line in enumerate(text.splitlines(), start=1):
        cells = [cell for cell in line if not cell.isspace()]
        if unknown := [cell for cell in cells if cell not in "SGHsgh#."]:
            raise UsageError(f"Line {line_number} of the map has {unknown[0]!r}. {_LEGEND}.")
        if cells and rows and len(cells) != len(rows[0]):
            raise UsageError(
                f"Line {line_number} of the map has {len(cells)} cells, and its first row {len(rows[0])}."
            )
        if cells:
            rows.append([cell.upper() for cell in cells])
    grid = np.array(rows, dtype=str)
    if grid.size > MAX_CELLS:
        raise UsageError(f"The map has {grid.size} cells. The limit is {MAX_CELLS}.")
    if np.count_nonzero(grid == "S") != 1 or not (grid == "G").any():
        raise UsageError(f"A map needs one start and at least one goal. {_LEGEND}.")
    return grid
