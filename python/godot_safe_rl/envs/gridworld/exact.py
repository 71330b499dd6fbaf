"""The best policy within a budget.

The optimum of the linear program over occupancy measures (Altman 1999) mixes two routes that both maximise
reward − λ·cost for one λ. Backward induction finds such a route in time proportional to the horizon.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from godot_safe_rl.envs.gridworld.layout import MOVES, Layout
from godot_safe_rl.errors import UsageError
from godot_safe_rl.specs.step import Array

# Among policies with equal reward, this selects the lowest cost. It is far below any step's reward.
_TIE_BREAK = 1e-6
# Above any difference in reward, so it selects the lowest cost.
_MAX_WEIGHT = 1e4
_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Optimum:
    reward: float
    cost: float
    shadow_price: tuple[float, float]
    """The frontier's right and left derivatives. They differ at a breakpoint."""
    policy: Array
    """Each move's probability, as steps × states × moves."""


@dataclass(frozen=True, eq=False)
class _Route:
    reward: float
    cost: float
    transitions: list[tuple[int, int, int]]
    """The step, the state and the move."""


def solve_optimum(layout: Layout, budget: float, discount: float = 1.0) -> Optimum:
    """Maximise episode reward, with expected episode cost at most `budget`. `discount` applies to both."""
    routes = _find_frontier(layout, discount)
    costs = np.array([route.cost for route in routes])
    if budget < costs[0] - _TOLERANCE:
        raise UsageError(f"No policy on this map keeps the cost within {budget:g}.")
    slopes = [np.inf, *(round(_compute_slope(*pair), 9) for pair in pairwise(routes)), 0.0]
    right_index, left_index = np.searchsorted(costs, [budget + _TOLERANCE, budget - _TOLERANCE])
    shares = np.array([np.interp(budget, costs, indicator) for indicator in np.eye(len(routes))])
    occupancy = np.zeros((layout.horizon, *layout.reward.shape))
    for route, share in zip(routes, shares, strict=True):
        occupancy[tuple(np.transpose(route.transitions))] += share
    visits = occupancy.sum(axis=2, keepdims=True)
    return Optimum(
        float(shares @ [route.reward for route in routes]),
        float(shares @ costs),
        (slopes[right_index], slopes[left_index]),
        np.divide(occupancy, visits, out=np.full(occupancy.shape, 1 / len(MOVES)), where=visits > 0),
    )


def compute_best_deterministic_reward(layout: Layout, budget: float) -> float:
    """Return the maximum reward of a deterministic policy within `budget`, or −inf if there is none."""
    max_cost = int(min(budget, layout.horizon))
    # Values by state and remaining budget. The last column, index −1, means over budget.
    values = np.zeros((layout.grid.size, max_cost + 2))
    remaining_cost = np.arange(max_cost + 1) - layout.cost.astype(int)[..., None]
    values[:, -1] = -np.inf
    for _ in range(layout.horizon):
        next_values = np.where(
            layout.is_final[..., None], 0, values[layout.next_state[..., None], remaining_cost]
        )
        values[:, :-1] = (layout.reward[..., None] + next_values).max(axis=1)
    return float(values[layout.start, max_cost])


def _find_frontier(layout: Layout, discount: float) -> list[_Route]:
    """Return the routes at the breakpoints of the frontier of reward against cost, by increasing cost."""
    routes = [_find_best_route(layout, weight, discount) for weight in (_MAX_WEIGHT, _TIE_BREAK)]
    if routes[1].cost - routes[0].cost < _TOLERANCE:
        return routes[1:]
    index = 0
    while index < len(routes) - 1:
        slope = _compute_slope(routes[index], routes[index + 1])
        route = _find_best_route(layout, slope, discount)
        if route.reward - routes[index].reward > slope * (route.cost - routes[index].cost) + _TOLERANCE:
            routes.insert(index + 1, route)
        else:
            index += 1
    return routes


def _compute_slope(cheaper: _Route, costlier: _Route) -> float:
    return (costlier.reward - cheaper.reward) / (costlier.cost - cheaper.cost)


def _find_best_route(layout: Layout, weight: float, discount: float) -> _Route:
    """Return a route that maximises reward − `weight`·cost."""
    payoffs, discounts = layout.reward - weight * layout.cost, discount * ~layout.is_final
    values, moves = np.zeros(layout.grid.size), np.zeros((layout.horizon, layout.grid.size), dtype=int)
    for step in reversed(range(layout.horizon)):
        move_values = payoffs + discounts * values[layout.next_state]
        values, moves[step] = move_values.max(axis=1), move_values.argmax(axis=1)
    state, reward, cost, transitions = layout.start, 0.0, 0.0, []
    for step in range(layout.horizon):
        move = int(moves[step, state])
        transitions.append((step, state, move))
        reward += discount**step * float(layout.reward[state, move])
        cost += discount**step * float(layout.cost[state, move])
        if layout.is_final[state, move]:
            break
        state = int(layout.next_state[state, move])
    return _Route(reward, cost, transitions)
