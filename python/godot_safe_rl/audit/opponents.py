"""Combines a self-play policy's audits against several opponents into one result."""

from collections.abc import Mapping

from godot_safe_rl.audit.evaluation import CostEstimate, Evaluation
from godot_safe_rl.constraints.budget import Budget, format_number

_SEVERITY = {"within": 0, "undecided": 1, "over": 2}


def combine_evaluations(evaluations: Mapping[str, Evaluation]) -> Evaluation:
    """Each cost takes its worst result, so it is `within` only if it is against every opponent.

    The reward and the seed are those of the first opponent.
    """
    results = list(evaluations.values())
    first = results[0]
    if len(results) == 1:
        return first

    def select_worst(budget: Budget) -> CostEstimate:
        estimates = (result.costs[budget.name] for result in results)
        return max(estimates, key=lambda cost: (_SEVERITY[cost.verdict], budget.sign * cost.mean))

    return first.model_copy(
        update={
            "episodes": sum(result.episodes for result in results),
            "new_episodes": sum(result.new_episodes or 0 for result in results),
            "costs": {budget.name: select_worst(budget) for budget in first.budgets},
            "obstacles": list(dict.fromkeys(item for result in results for item in result.obstacles)),
            # The reward against an equally skilled opponent does not show whether the policy has learned.
            "random_play": None,
            "opponents": dict(evaluations),
        }
    )


def tabulate_opponents(evaluation: Evaluation) -> tuple[list[str], list[list[str]]]:
    """Return the headings, and a row for each opponent."""
    rows = [
        [
            name,
            f"{result.episodes:,}",
            format_number(result.reward.mean),
            *(format_number(cost.mean, cost.unit) for cost in result.costs.values()),
            result.verdict,
        ]
        for name, result in evaluation.opponents.items()
    ]
    return ["opponent", "episodes", "reward", *evaluation.costs, "verdict"], rows
