"""Derives caps that no episode can exceed, from a game's cost nodes and time limit."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel, NonNegativeInt, TypeAdapter, ValidationError

from godot_safe_rl.audit.caps import ChargeLimit, EpisodeMaxima
from godot_safe_rl.audit.charges import ANY_COST, Charge, merge_charges
from godot_safe_rl.audit.script_effects import ScriptEffects, find_script_effects
from godot_safe_rl.backends.group import GameGroup
from godot_safe_rl.constraints.budget import TOTAL
from godot_safe_rl.engine.project import find_project_directory


class CostLimit(BaseModel):
    """The summed `amount` of the nodes that can charge one cost to one agent."""

    per_tick: float = 0
    per_step: float = 0
    """Charged at most once for each action."""
    terminal: float = 0
    """Of the nodes that end the episode."""
    largest: float | None = None
    """The largest `amount` of one node. An older addon does not report it."""
    is_bounded: bool = True


class AgentLimits(BaseModel):
    """An entry of the addon's response to `cost_limits`."""

    tick_limit: NonNegativeInt
    costs: dict[str, CostLimit]


_RESPONSE = TypeAdapter(list[AgentLimits])


def derive_caps(games: GameGroup, game_path: Path | None) -> EpisodeMaxima:
    """Return the caps that hold for every agent of `games`. A cost with no provable cap has no entry."""
    names = games.cost_names
    if not games.spec.is_safe_sync:
        return _build_caps({}, names, games.spec.max_episode_steps or math.inf)
    effects, agents = _find_effects(game_path), _request_limits(games)
    if not (effects and effects.is_complete and agents):
        return EpisodeMaxima()
    min_step_ticks = 1 if games.spec.decides_on_request else games.interface.action_repeat or 1
    return EpisodeMaxima.intersect(compute_agent_caps(a, effects, names, min_step_ticks) for a in agents)


def derive_charge_limits(games: GameGroup, game_path: Path | None) -> dict[str, ChargeLimit]:
    """Return what the cost nodes and the scripts are known to charge at once, by cost name."""
    effects, agents = _find_effects(game_path), _request_limits(games)
    charges = list(effects.charges) if effects else []
    for agent in agents:
        for name, limit in agent.costs.items():
            charges.append((name, Charge(limit.largest or 0, limit.is_bounded and limit.largest is not None)))
    limits = {}
    # A step that ends on request may last any number of ticks.
    is_complete = bool(effects and effects.is_complete and agents) and not games.spec.decides_on_request
    names = {*games.cost_names, *(name for name, _ in charges), TOTAL} - {ANY_COST}
    for name in sorted(names):
        is_sum = name == TOTAL and TOTAL not in games.cost_names
        size, is_bounded = merge_charges(item for key, item in charges if is_sum or key in (name, ANY_COST))
        if size > 0:
            per_step = size * (games.interface.action_repeat or 1)
            is_bounded = is_complete and is_bounded and math.isfinite(per_step)
            limits[name] = ChargeLimit(size=size, per_step=per_step if is_bounded else None)
    return limits


def _find_effects(game_path: Path | None) -> ScriptEffects | None:
    project = game_path and find_project_directory(game_path)
    return find_script_effects(project) if project else None


def _request_limits(games: GameGroup) -> list[AgentLimits]:
    """Returns an empty list unless every agent's limits are known."""
    # An addon that reports no tick rate does not know this request either.
    if not games.spec.is_safe_sync or games.spec.tick_rate is None:
        return []
    responses = [game.send_request({"type": "cost_limits"}) for game in games.games]
    try:
        return [agent for response in responses for agent in _RESPONSE.validate_python(response)]
    except ValidationError:
        # The entry of a godot-rl plugin's controller is null.
        return []


def compute_agent_caps(
    agent: AgentLimits, effects: ScriptEffects, names: list[str], min_step_ticks: int
) -> EpisodeMaxima:
    tick_count = max(limit or math.inf for limit in (agent.tick_limit, *effects.tick_limits))
    step_count = math.ceil(tick_count / min_step_ticks) if tick_count < math.inf else math.inf

    def compute_total(name: str) -> float:
        limit = agent.costs.get(name, CostLimit())
        if effects.changes_costs or name in effects.charged_names or not limit.is_bounded:
            return math.inf
        repeated = limit.per_tick + limit.terminal * effects.clears_done
        totals = repeated and repeated * tick_count, limit.per_step and limit.per_step * step_count
        return sum(totals) + limit.terminal * (not effects.clears_done)

    totals = {name: compute_total(name) for name in {*names, *agent.costs, *effects.charged_names}}
    if TOTAL not in names:
        totals[TOTAL] = math.inf if effects.changes_costs else sum(totals.values())
    return _build_caps(totals, names, step_count)


def _build_caps(totals: Mapping[str, float], names: Iterable[str], step_limit: float) -> EpisodeMaxima:
    return EpisodeMaxima(
        totals={name: total for name, total in totals.items() if 0 <= total < math.inf},
        steps=dict.fromkeys([*names, TOTAL], step_limit) if step_limit < math.inf else {},
        length=step_limit if step_limit < math.inf else None,
    )
