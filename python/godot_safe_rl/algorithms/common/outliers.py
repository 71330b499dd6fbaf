"""Keep sentinel values, such as 9999 for "no reading", out of the observation statistics."""

import torch
from torch import Tensor

_GAP_FACTOR = 20
_SCREENING_ROWS = 64


def clip_outliers(rows: Tensor) -> Tensor:
    """Clip each column's values that a gap of `_GAP_FACTOR` times the others' range separates from them.

    A column is left alone if its central 80% is constant, because its rare values are then its whole signal.
    """
    sample = rows[:: max(1, len(rows) // _SCREENING_ROWS)].sort(dim=0).values
    tail_count = len(sample) // 10
    central_range = sample[-1 - tail_count] - sample[tail_count]
    is_suspect = (central_range > 0) & (rows.amax(dim=0) - rows.amin(dim=0) > _GAP_FACTOR * central_range)
    if not is_suspect.any():
        return rows
    columns = rows[:, is_suspect]
    ordered = columns.sort(dim=0).values
    clipped = rows.clone()
    clipped[:, is_suspect] = columns.clamp(-_find_upper_bound(-ordered.flip(0)), _find_upper_bound(ordered))
    return clipped


def _find_upper_bound(ordered: Tensor) -> Tensor:
    """Return each sorted column's value before the first wide gap in its top tenth, or its maximum."""
    tail_count = len(ordered) // 10
    tail = ordered[-1 - tail_count :]
    ranges = tail[:-1] - ordered[tail_count]
    precedes_gap = (ranges > 0) & (tail.diff(dim=0) > _GAP_FACTOR * ranges)
    return torch.cat([torch.where(precedes_gap, tail[:-1], tail[-1]), tail[-1:]]).amin(dim=0)
