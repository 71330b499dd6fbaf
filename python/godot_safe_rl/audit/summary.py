"""An evaluation in plain words: what was shown, on how many episodes, and what could still hide."""

import math
from collections.abc import Iterator

from godot_safe_rl.audit.bounds import ALPHA, compute_binomial_upper_bound
from godot_safe_rl.audit.evaluation import CostEstimate, Evaluation, Tail
from godot_safe_rl.audit.planning import MIN_EPISODES
from godot_safe_rl.constraints.budget import Budget, Unit, format_number

_CAP_SOURCES = {
    "observed": "the costliest episode seen",
    "largest_charge": "the largest charge in the game",
    None: "estimated",
}
_DEPENDENCE_NOTES = {
    "round": "Agents that play at the same time have similar {name}, so each round of episodes counts as one "
    "sample. Give each arena its own random events, and check that the cost does not drift.",
    "agent": "Some agents always have more {name} than others, so each agent counts as one sample. "
    "Draw the level and the start anew in reset().",
    "launch": "The cost {name} depends on something that is drawn once for each launch, so each game process "
    "counts as one sample. Draw it anew in reset(), for each agent.",
}


def describe_verdict(result: Evaluation) -> str:
    episodes = f"{result.episodes:,} episodes"
    if not result.costs:
        return f"There is no budget, so {episodes} show only the reward."
    if result.is_within_budgets:
        return f"Every budget holds: {episodes} show that, with 95% confidence."
    failures = ", ".join(
        f"{budget.name} at {budget.format_comparison(cost.mean)}"
        for budget, cost in zip(result.budgets, result.costs.values(), strict=True)
        if cost.verdict == result.verdict
    )
    if result.verdict == "over":
        is_short = any(cost.verdict_label == "under" for cost in result.costs.values())
        return f"The policy {'breaks a' if is_short else 'is over'} budget: {episodes} show {failures}."
    return f"The audit is undecided: {episodes} do not show a budget to hold, with {failures}."


def generate_warnings(result: Evaluation) -> Iterator[str]:
    """Yield what stands in the way of `within` or of shipping, each with its fix."""
    yield from result.obstacles
    for name, cost in result.costs.items():
        yield from _generate_cost_warnings(name, cost, result)
    if result.random_play and result.is_like_random_play:
        yield (
            f"The policy from step {result.policy_steps:,} plays no better than random actions: it earns "
            f"{format_number(result.reward.mean)}, "
            f"and they earn {format_number(result.random_play.reward.mean)}. "
            "Train for longer, or with a looser budget."
        )


def generate_caveats(result: Evaluation) -> Iterator[str]:
    """Yield what the episodes cannot rule out."""
    caps: list[str] = []
    proven_caps: list[str] = []
    training_counts = []
    for name, cost in result.costs.items():
        budget = cost.to_budget(name)
        if cost.tail and cost.sampling_unit == "episode":
            yield from _describe_clean_sample(budget, cost.tail, result.episodes)
        if _assumes_cap(budget):
            unit = " steps" if cost.unit is Unit.SHARE_OF_STEPS else ""
            source = (
                "declared" if cost.cap_is_declared else _CAP_SOURCES.get(cost.cap_source, cost.cap_source)
            )
            amount = f"{format_number(cost.cap)}{unit}"
            cap = f"{amount} without {name}" if budget.is_lower_bound else f"{name} {amount}"
            (proven_caps if cost.cap_source == "derived" else caps).append(f"{cap} ({source})")
            if cost.cap_training_episodes is not None and cost.sampling_unit == "episode":
                training_counts.append(cost.cap_training_episodes)
    if proven_caps:
        yield f"The game's cost nodes and time limit allow no episode more than: {', '.join(proven_caps)}."
    if caps:
        yield (
            f"The intervals assume that no episode costs more than: {', '.join(caps)}. "
            "A rare episode above that could still break a budget."
        )
    if training_counts:
        yield _describe_unseen_frequency(result.episodes, min(training_counts))
    if result.costs:
        yield "A budget limits the mean, and is no guarantee for a single episode."


def _assumes_cap(budget: Budget) -> bool:
    """Whether `within` rests on a cap that is not simply 1."""
    has_cap = (
        budget.is_capped_by_length if budget.is_lower_bound else budget.unit is not Unit.SHARE_OF_EPISODES
    )
    return has_cap and budget.upper_limit > 0


def _describe_clean_sample(budget: Budget, tail: Tail, episode_count: int) -> Iterator[str]:
    """Yield what a sample without any violation supports, if this is one."""
    if not budget.is_lower_bound and tail.worst == 0:
        bound = format_number(tail.share_with_cost_high, Unit.SHARE_OF_EPISODES)
        yield f"No episode had any {budget.name}. That supports at most {bound} of episodes having some."
    elif budget.is_lower_bound and budget.limit and tail.share_over_budget == 0:
        bound = format_number(compute_binomial_upper_bound(0, episode_count), Unit.SHARE_OF_EPISODES)
        yield f"No episode had too little {budget.name}. That supports at most {bound} of episodes doing so."


def _describe_unseen_frequency(audit_count: int, training_count: int) -> str:
    def format_frequency(episode_count: int) -> str:
        # The upper 95% bound on the probability of an event that never occurred.
        return f"1 in {math.floor(1 / (1 - ALPHA ** (1 / episode_count))):,}"

    sentence = f"Such an episode could go unseen if it is rarer than {format_frequency(audit_count)}"
    if not training_count:
        return f"{sentence}. The run has no training episodes to add: if you know the cap, pass --cap."
    frequency = format_frequency(audit_count + training_count)
    return f"{sentence}, or {frequency} if training's {training_count:,} episodes were as likely to meet it."


def _generate_cost_warnings(name: str, cost: CostEstimate, result: Evaluation) -> Iterator[str]:
    if cost.exceeded_cap is not None:
        yield (
            f"The cap on {name} is declared as {cost.exceeded_cap:g}, but an episode exceeded it, so "
            f"{format_number(cost.cap)} is used. Correct it with --cap."
        )
    if cost.has_drift:
        yield (
            f"The cost {name} drifts: it changes with the number of episodes that an agent has played, so it "
            "has no single mean. Make reset() restore everything that an episode changes."
        )
    elif cost.sampling_unit != "episode":
        yield _DEPENDENCE_NOTES[cost.sampling_unit].format(name=name)
    if cost.verdict != "undecided" or result.is_blocked or result.verdict == "over":
        return
    # No cap stands in the way of a lower bound's `within`.
    cap_source = None if cost.to_budget(name).is_lower_bound else cost.cap_source
    if cap_source == "largest_charge":
        yield (
            f"A script or a cost node can charge {format_number(cost.cap)} of {name} at once. No episode "
            "incurred that, but it takes many episodes to show that it is rare enough. If it cannot happen, "
            f"declare the most that one episode can cost: --cap {name}=X."
        )
    if result.episodes < MIN_EPISODES and not cost.more_episodes:
        yield f"{result.episodes:,} episodes are too few to decide {name}."
    elif cost.sampling_unit in ("agent", "launch"):
        yield f"Each `evaluate` adds launches, which may decide {name}."
    elif cost.more_episodes:
        yield (
            f"About {cost.more_episodes:,} more episodes would decide {name}: "
            f"try `evaluate` with --episodes {max(2, cost.more_episodes)}."
        )
    elif cap_source == "observed" and cost.mean < 0.9 * cost.budget:
        yield f"One episode had {format_number(cost.cap)} of {name}, which is too rare and large to rule out."
    elif cap_source != "largest_charge":
        yield f"{name} is too near its budget for more episodes to decide."
