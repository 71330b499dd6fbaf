"""CPO's local problem (Achiam et al. 2017, eq. 11), for any number of constraints.

In coordinates where the trust region is the unit ball, it is

    maximise g·y  subject to  gaps + B·y ≤ 0  and  |y| ≤ 1.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq, nnls

from godot_safe_rl.specs.step import Array

_MAX_SCALE = 1e6


class Case(IntEnum):
    FREE = 0
    """The best step in the trust region keeps every constraint."""
    BINDING = 1
    RECOVERY = 2
    """No step in the trust region keeps them all, so this one only lowers cost."""


class SubproblemSolution(NamedTuple):
    y: Array
    case: Case
    multipliers: Array | None
    """Reward for each unit of each constraint. A recovery step has none."""


def solve_subproblem(g: Array, b: Array, gaps: Array) -> SubproblemSolution:
    """By the KKT conditions, the solution is the projection of t·g onto the constraints, for the t ≥ 0
    that puts it on the sphere. With one constraint, that is the paper's closed form (its theorem 2).
    """
    gradient_norm, row_norms = np.linalg.norm(g), np.linalg.norm(b, axis=1)
    # Ignore a constraint with no gradient, and one whose boundary lies outside the ball.
    is_active = (row_norms > 0) & (gaps > -row_norms)
    normals, distances = b[is_active] / row_norms[is_active, None], gaps[is_active] / row_norms[is_active]
    direction = g / (gradient_norm or 1)

    nearest = _project_point(0 * g, normals, distances)
    if nearest is None or np.linalg.norm(nearest[0]) >= 1:
        # Move toward the nearest feasible point (eq. 14). Without one, lower all violated costs.
        recovery = -np.maximum(distances, 0) @ normals if nearest is None else nearest[0]
        return SubproblemSolution(recovery / (np.linalg.norm(recovery) or 1), Case.RECOVERY, None)

    def project_gradient(t: float) -> tuple[Array, Array]:
        return _project_point(t * direction, normals, distances) or nearest

    def compute_radius_error(t: float) -> float:
        return float(np.linalg.norm(project_gradient(t)[0])) - 1

    t = _MAX_SCALE if compute_radius_error(_MAX_SCALE) <= 0 else brentq(compute_radius_error, 0, _MAX_SCALE)
    y, duals = project_gradient(t)
    multipliers = np.zeros(len(gaps))
    multipliers[is_active] = duals / t * gradient_norm / row_norms[is_active]
    return SubproblemSolution(y, Case.BINDING if duals.any() else Case.FREE, multipliers)


def _project_point(point: Array, normals: Array, distances: Array) -> tuple[Array, Array] | None:
    """Return the nearest y with distances + normals·y ≤ 0 and its dual variables, or None if infeasible.

    This is least-distance programming through non-negative least squares (Lawson and Hanson 1974, ch. 23).
    """
    excess = distances + normals @ point
    scale = excess.max(initial=0)
    if scale == 0:
        return point, np.zeros(len(distances))
    weights, residual = nnls(np.vstack([-normals.T, excess / scale]), np.append(0 * point, 1))
    if residual < 1e-6:
        return None
    duals = scale * weights / residual**2
    return point - duals @ normals, duals
