"""`train --curve`: play policies with other λ values, for the curve of reward against each cost."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from godot_safe_rl.audit.episodes import EpisodeRecorder, Episodes, record_episodes
from godot_safe_rl.audit.evaluation import Estimate
from godot_safe_rl.audit.target import AuditTarget, get_round_size
from godot_safe_rl.constraints.budget import Budget, Unit, to_threshold
from godot_safe_rl.constraints.estimator import CostStatistics
from godot_safe_rl.constraints.multiplier import compute_target_cost
from godot_safe_rl.policy.file import Policy
from godot_safe_rl.storage.budget_curve import CurvePoint


def measure_curve(
    target: AuditTarget,
    policies: Iterable[tuple[str, Policy]],
    budgets: Sequence[Budget],
    episode_length: float,
    seed: int,
) -> list[CurvePoint]:
    """Each policy comes with the name of the cost that it varies. The episodes count toward no verdict."""
    points, episode_count = [], get_round_size(episode_length)
    with target.open_games(target.get_agent_count(episode_length), None, seed) as games:
        for cost_name, policy in policies:
            # Every policy gets the same seed, which removes some of the noise from their differences.
            recorder, actor = (
                EpisodeRecorder(games.agent_counts),
                policy.create_actor(np.random.default_rng(seed)),
            )
            record_episodes(games, actor, recorder, seed, lambda count: count >= episode_count)
            points.append(create_curve_point(recorder.get_episodes(episode_count), cost_name, budgets))
    return points


def create_curve_point(episodes: Episodes, cost_name: str, budgets: Sequence[Budget]) -> CurvePoint:
    """The point's budgets cover `cost_name`, and each other cost whose budget the episodes break."""
    means = {budget.name: episodes.compute_mean_cost(budget.name, budget.unit) for budget in budgets}
    changed = [b for b in budgets if b.name == cost_name or b.compute_load(means[b.name]) > 1]
    return CurvePoint(
        cost_name=cost_name,
        episodes=len(episodes),
        reward=Estimate.from_rewards(episodes.rewards),
        mean_cost=means[cost_name],
        budgets=to_threshold(_suggest_budget(budget, episodes) for budget in changed),
    )


def _suggest_budget(budget: Budget, episodes: Episodes) -> Budget:
    """Training aims inside a budget, so return the limit whose set point is about the episodes' mean."""
    amounts, lengths = episodes.get_ratio_terms(budget.name, budget.unit)
    # A limit of 0 cannot be confirmed, so no cost at all counts as one violating step.
    total = amounts.sum() or (0 if budget.is_lower_bound else min(1, budget.limit))
    mean = total / lengths.sum()
    variation = np.std(amounts - mean * lengths) * len(episodes) / total if total else 0
    margin = 1 / compute_target_cost(1, CostStatistics(1, variation, exchange_rate=1)) - 1
    limit = min(mean * (1 + budget.sign * margin), math.inf if budget.unit is Unit.PER_EPISODE else 1)
    return replace(budget, limit=float(f"{limit:.3g}"))
